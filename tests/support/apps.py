"""A counter in each framework, with room for a mistake. The apps and the cases are model-written."""

FRAMEWORKS = ["basenative", "react", "vue", "vanilla"]
CLICK = {"type": "after_click", "selector": {"role": "button", "name": "Add"}}


def shows(value):
    return {"type": "selector_text", "selector": "output", "value": value}


def app_case(*steps, **fields):
    return {"kind": "app", "context": {"start": 1}, "steps": list(steps) or [shows(1), CLICK, shows(2)], **fields}


def page(code, markup='<div id="app"></div>'):
    return f'{markup}\n<script type="module">\nimport {{ start }} from "data";\n{code}\n</script>'


def counter(framework, *, first="", on_click="", on_change=""):
    """`first` runs on loading, `on_click` in the handler, and `on_change` in an effect once the count has changed."""
    changed = f"(n) => {{ if (n > start) {{ {on_change} }} }}"
    markup, code = {
        "basenative": (
            '<output>{{ count() }}</output><button @click="add()">Add</button>',
            f"""import {{ signal, effect, hydrate }} from '@basenative/runtime';
            const count = signal(start);
            effect(() => {{ ({changed})(count()) }});
            hydrate(app, {{ count, add() {{ count.set(count() + 1); {on_click} }} }});""",
        ),
        "react": (
            "",
            f"""import {{ useState, useEffect }} from 'react';
            import {{ createRoot }} from 'react-dom/client';
            function App() {{
              const [count, set] = useState(start);
              useEffect(() => {{ ({changed})(count) }}, [count]);
              const add = () => {{ set(count + 1); {on_click} }};
              return <><output>{{count}}</output><button onClick={{add}}>Add</button></>;
            }}
            createRoot(app).render(<App />);""",
        ),
        "vue": (
            '<output>{{ count }}</output><button @click="add">Add</button>',
            f"""import {{ createApp, ref, watch }} from 'vue';
            const count = ref(start);
            watch(count, {changed});
            createApp({{ setup: () => ({{ count, add() {{ count.value++; {on_click} }} }}) }}).mount(app);""",
        ),
        "vanilla": (
            "<output></output><button>Add</button>",
            f"""let count = app.firstChild.value = start;
            app.lastChild.onclick = () => {{ ({changed})(app.firstChild.value = ++count); {on_click} }};""",
        ),
    }[framework]
    return page(f"{first};\n{code}", f'<div id="app">{markup}</div>')
