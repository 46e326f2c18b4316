// What every part of the page needs. Content reaches the page only as text nodes and attribute
// values, and the server's policy makes the browser refuse any other way.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function button(className, onClick, ...children) {
  const node = element('button', className, ...children);
  node.type = 'button';
  node.addEventListener('click', onClick);
  return node;
}

// Control characters and direction marks could disguise what an object says.
export const visible = (text) => text.replace(
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069]/g,
  (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

export const timeOfDay = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });
export const dayOf = (time) => new Date(time).toLocaleDateString([], { month: 'short', day: 'numeric' });
export const stamp = (time) =>
  (dayOf(time) === dayOf(Date.now()) ? timeOfDay(time) : `${dayOf(time)} ${timeOfDay(time)}`);

export function showProblem(message) {
  byId('problem').textContent = message;
  byId('problem').hidden = !message;
}

export async function ask(name, parameters, signal) {
  const token = sessionStorage.getItem('token');
  const response = await fetch(`ui/api/${name}?${new URLSearchParams(parameters)}`,
    { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const body = await response.json();
  if (response.ok) return body;
  if (response.status === 401 && !byId('sign-in').open) {
    if (token) byId('sign-in-note').textContent = 'That token is not known here.';
    byId('sign-in').showModal();
  }
  throw new Error(body.message);
}

// Runs one task at a time: a new one cancels the last, so that a late answer is never shown.
export function latestOnly() {
  let controller;
  return async (task) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      showProblem(error instanceof TypeError ? 'The server does not answer.' : error.message);
    }
  };
}
