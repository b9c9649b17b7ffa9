"""Seeded templates and steps, drawn from the shim's own list, so that whatever joins the list is tested."""

import random

TEXTS = [
    "",
    "a",
    " b ",
    "Two words",
    "1",
    "-2.5",
    "007",
    "x@y.example",
    "<b>&amp;",
    "é😀",
    "a\nb",
    "false",
    "{{ n() }}",
]
VALUES = ["v()", "v()", "n()", "on()", "!on()", "null", "''", "'a'", "on() && 'b'"]
EFFECTS = [
    *("n.set(n() + 1)", "on.set(!on())", "rows.set(rows().toReversed())", "rows.set(rows().slice(1))"),
    *("v.set($el.value)", "v.set($event.target.value)", "v.set($event.currentTarget.value)"),
    *("on.set($el.checked)", "on.set($event.target.checked)"),
    *("$event.preventDefault()", "$event.stopPropagation()", "save($event)", "save(v(), $el.value, $el.checked)"),
]
ADDRESSES = ["", "#", "#e1", "/next", "https://a.example/b", "mailto:a@b.example", "next.html", "http://[", "_blank"]
USUAL = ["div", "p", "span", "button", "button", "input", "input", "input", "form", "form", "label", "select", "a"]
USUAL += ["textarea", "ul", "table", "user-card", "show"]
CHILDREN = {"ul": "li", "table": "tr", "tbody": "tr", "tr": "td", "select": "option"}
MISPLACED = {"if", "else", "for"}  # The validator refuses these on an element.
VOID = {"br", "hr", "img", "input", "meta"}
DIRECTIVES = ['@if="on()"', '@if="!on()"', '@if="n() % 2"', '@for="r of rows(); track r"', '@for="r of rows()"']
SELECTORS = ["*", "input:checked", "[disabled]", ":disabled", "form > *", "body > :first-child", "div:has(input)"]
SELECTORS += [
    "p + *",
    ":not(div, p)",
    "[value=a]",
    "[type=TEXT]",
    "li:nth-child(odd)",
    ":only-of-type",
    ".a",
    "head, body",
]


class Page:
    """One template, and a job that acts on it and reads it."""

    def __init__(self, seed, listed):
        self.chance, self.listed = random.Random(seed), listed
        self.pick = self.chance.choice
        self.made = []
        self.template = "".join(self.node(3) for _ in range(self.chance.randint(1, 3)))

    def often(self, share):
        return self.chance.random() < share

    def node(self, depth, tag=None, in_form=False):
        if self.often(0.15):
            return f"<template {self.pick(DIRECTIVES)}>{self.node(depth, tag, in_form)}</template>"
        if not tag and (depth == 0 or (depth < 3 and self.often(0.25))):
            return self.pick(["{{ v() }}", "{{ n() }}", "Some text", " ", "<!-- note -->", "{{ on() }} &lt;"])
        usual = ["button", "input"] if in_form else USUAL
        tag = tag or self.pick(self.listed["elements"] if self.often(0.3) else usual)
        opening = f"<{tag} {' '.join(self.attributes(tag))}>"
        if tag in VOID:
            return opening
        if tag in ("option", "script", "textarea", "title") or (tag in ("button", "a") and self.often(0.8)):
            return f"{opening}{self.pick(['', 'a', '{{ v() }}'])}</{tag}>"
        count = self.chance.randint(0, 3)
        inside = (self.node(max(depth - 1, 0), CHILDREN.get(tag), tag == "form") for _ in range(count))
        return f"{opening}{''.join(inside)}</{tag}>"

    def attributes(self, tag):
        self.made.append((tag, name := f"e{len(self.made)}"))
        yield f'data-k="{name}"'
        if tag == "input" and self.often(0.7):
            yield f'type="{self.pick([*self.listed["types"], "checkbox", "checkbox"])}"'
        if self.often(0.05):
            yield self.pick(["<", "0}", 'a:b="c"', 'xml:lang="nb"', 'a.b="c"', "1"])
        if tag == "option":
            yield self.pick([f'value="{self.pick("ab1")}"', ':value="r"', ""])
        likely = {"input": ["value", "checked", "disabled"], "button": ["disabled"], "a": ["href"]}
        likely |= {"select": ["value"], "textarea": ["value", "readonly"], "form": ["action"]}
        likely |= {"option": ["selected", "disabled", "label", "hidden"]}
        for _ in range(self.chance.randint(0, 2)):
            usual = likely.get(tag, ["class", "class", "hidden", "style", "onclick"])
            yield self.attribute(self.pick(usual if self.often(0.6) else self.listed["attributes"]))
        events = ["submit"] if tag == "form" else ["click", "input", "change"]
        for _ in range(self.chance.randint(0, 2)):
            event = self.pick(events if self.often(0.8) else [e for e in self.listed["events"] if e not in MISPLACED])
            effects = [f"save('{event} {name}')", *self.chance.sample(EFFECTS, self.chance.randint(1, 2))]
            yield f'@{event}="{"; ".join(effects)}"'

    def attribute(self, name):
        if name == "style":
            return f'style="{self.pick(self.listed["styles"])}: {self.pick(["red", "0", "40px", "none", "right"])}"'
        if self.often(0.5):
            return f':{name}="{self.pick(VALUES)}"'
        return f'{name}="{self.pick(ADDRESSES if name in ("href", "action", "target", "src") else TEXTS)}"'

    def target(self, *tags):
        suitable = [made for made in self.made if made[0] in tags]
        return f"[data-k={self.pick(suitable if suitable and self.often(0.8) else self.made)[1]}]"

    def action(self):
        return self.pick(
            [
                {"kind": "Click", "selector": self.target("button", "input", "a")},
                {"kind": "Click", "selector": self.target("button", "input", "label", "li", "td")},
                {"kind": "Input", "selector": self.target("input", "textarea"), "value": self.pick(TEXTS[:10])},
                {"kind": "Input", "selector": self.target("select", "input"), "value": self.pick("ab1z")},
                {"kind": "Submit", "selector": "form"},
                {"kind": "SetSignal", "signal": "v", "value": self.pick([*TEXTS[:10], None, 3])},
                {"kind": "SetSignal", "signal": "on", "value": self.often(0.5)},
            ]
        )

    def job(self):
        readings = [{"kind": "Select", "selector": css, "visible": True} for css in ("*", self.pick(SELECTORS))]
        live = [request for _ in range(4) for request in (self.action(), {"kind": "ReadObstacle"})]
        live += [*readings, {"kind": "Markup"}, {"kind": "ReadCalls", "handler": "save"}]
        live += [{"kind": "ReadSignal", "signal": name} for name in ("v", "n", "on", "rows")]
        requests = [request | {"view": "rendered"} for request in readings]
        requests += [request | {"view": "live"} for request in live]
        state = {"v": self.pick(TEXTS[:7]), "n": 0, "on": self.often(0.7), "rows": ["a", "b", "1"]}
        data = {"context": {"r": "b"}, "state": state, "handlers": ["save"]}
        return {"op": "score", "template": self.template, "variants": [{"data": data, "assertions": [requests]}]}
