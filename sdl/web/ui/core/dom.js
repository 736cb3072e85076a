// Builds elements. Text only ever becomes a text node, so nothing needs escaping.

const HANDLERS = ["onclick", "onchange", "oninput", "onkeydown", "onsubmit"];

function nodes(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  if (properties.class) classes.push(properties.class);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(properties)) {
    if (value == null || value === false || name === "class") continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of nodes(rest)) element.append(child);
  return element;
}

/** `h("a.quiet", { href }, "text")`. Lists of children are flattened; null, false and "" are left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

/** Gives `parent` these children by changing only what differs, which keeps focus and selection. */
export function patch(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  patchChildren(parent, h("div", ...children));
  if (!focused || focused === document.activeElement) return;
  // It has moved among its siblings, or else it is gone, and Tab goes on from here.
  if (!focused.isConnected) parent.tabIndex = -1;
  (focused.isConnected ? focused : parent).focus({ preventScroll: true });
}

function patchChildren(old, fresh) {
  const have = [...old.childNodes];
  const want = [...fresh.childNodes];
  const keyed = new Map(have.map((node) => [keyOf(node), node]));
  const unkeyed = have.filter((node) => !keyOf(node)).values();
  const result = want.map((node) => {
    const twin = keyOf(node) ? keyed.get(keyOf(node)) : unkeyed.next().value;
    return twin?.nodeName === node.nodeName ? patchNode(twin, node) : node;
  });
  arrange(old, new Set(result));
}

/** Makes this set the children of `parent`, and leaves those alone that are in their place. */
export function arrange(parent, children) {
  for (const node of [...parent.childNodes]) if (!children.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function keyOf(node) {
  return node.dataset?.key;
}

function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style")
      old.style.cssText = value; // The content security policy refuses the attribute.
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) if (old[name] || fresh[name]) old[name] = fresh[name];
  patchChildren(old, fresh);
  return old;
}
