// What every component's script starts with.

/** A new element. Children that are strings stay text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

/** The server said no, and would say so again. Any other failure is worth another try. */
class Refused extends Error {}

/** Ask one of the app's routes; an object as `body` is sent as JSON. */
async function ask(path, method = "GET", body = undefined, options = {}) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, body: sent, priority: "high", ...options });
  if (response.ok) return response.json();
  const message = await response.text();
  throw [400, 403].includes(response.status) ? new Refused(message) : new Error(message);
}

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const count = (number) => number.toLocaleString("en");

/** Whether a key press is meant for a text field or a menu, and so not for us. */
function isTyping(event) {
  const target = event.composedPath()[0];
  return Boolean(target.closest?.("input:not([type=range], [type=checkbox], [type=radio]), textarea, select, [role=dialog], [role=listbox]"));
}

/**
 * Streamlit calls a component again whenever its data changes. This makes one `View` per place
 * on the page, and hands it each new state through `update`.
 */
function mounted(View) {
  return (component) => {
    const parent = component.parentElement;
    if (!parent.view?.root.isConnected) {
      const root = parent.appendChild(element("div", { className: "root" }));
      parent.view = Object.assign(new View(root), { root });
    }
    // An event can be lost among quick redraws of the screen; what is kept reaches every one.
    Object.assign(parent.view, { tell: component.setTriggerValue, keep: component.setStateValue });
    parent.view.update(component.data);
  };
}

/** Listen to the whole window for as long as `root` is on the page. */
function listen(root, type, listener) {
  const stop = new AbortController();
  const heard = (event) => (root.isConnected ? listener(event) : stop.abort());
  window.addEventListener(type, heard, { signal: stop.signal });
}
