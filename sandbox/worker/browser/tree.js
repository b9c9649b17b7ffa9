// The page's tree as it is drawn, through open shadow roots. This runs in the observer's world.

/**
 * A form's fields hide its members, in every world. This gives the members.
 * @param {any} node
 * @returns {any}
 */
export function own(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  return new Proxy({}, {
    get(_, name) {
      const member = Reflect.get(HTMLFormElement.prototype, name, node);
      return typeof member === 'function' ? member.bind(node) : member;
    },
  });
}

/** @param {Node} node @returns {Element | null} */
export const parentOf = (node) => own(node).assignedSlot ?? own(node).parentElement ?? own(node).parentNode?.host ?? null;

/** @param {Node} node @returns {Node[]} */
export function childrenOf(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : [...(own(node).shadowRoot ?? own(node)).childNodes];
}

/** The node if it is an element, and then each element that holds it. @param {Node} node */
export function lineage(node) {
  const elements = [];
  for (let next = node instanceof Element ? node : parentOf(node); next; next = parentOf(next)) elements.push(next);
  return elements;
}

/** Whether `inner` is `outer` or is inside it. @param {Element} outer @param {Node | null} inner */
export const holds = (outer, inner) => Boolean(inner && lineage(inner).includes(outer));

/** @param {ParentNode} root @returns {Element[]} */
export function elementsIn(root) {
  /** @type {Element[]} */
  const all = [...own(root).querySelectorAll('*')];
  return all.flatMap((element) => (own(element).shadowRoot ? [element, ...elementsIn(own(element).shadowRoot)] : element));
}

/** What a document gives, or else what the shadow root of that gives. @param {(root: DocumentOrShadowRoot) => Element | null} pick */
function innermost(pick) {
  let element = pick(document);
  for (let inner; own(element)?.shadowRoot && (inner = pick(own(element).shadowRoot)) && inner !== element; ) element = inner;
  return element;
}

export const focusedElement = () => innermost((root) => root.activeElement);
/** @param {{x: number, y: number}} point */
export const elementAt = ({ x, y }) => innermost((root) => root.elementFromPoint(x, y));
