// The search and the time shown. All of it is in the address, so that a view can be shared.
import { closeDetail, showDetail, stepChange, watchDetail } from './detail.js';
import { ask, button, byId, element, latestOnly, showProblem } from './dom.js';
import { clearTimeline, drawTimeline, laneId, markLane, watchAxis } from './timeline.js';

const spans = { '5m': 300e3, '15m': 900e3, '1h': 3600e3, '6h': 21600e3, '1d': 86400e3, '7d': 604800e3 };
const refreshEvery = 5000;
const load = latestOnly();

let state = new URLSearchParams(location.hash.slice(1));
let lanes = [];
let drawnCatalog = '';
let refresh, typing;

const get = (name) => state.get(name) ?? '';
const span = () => Number(get('span')) || spans['1h'];
const until = () => Number(get('until')) || null;
const clusters = () => get('clusters').split(',').filter(Boolean);

function set(changes, remember) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) state.set(name, value); else state.delete(name);
  }
  history[remember ? 'pushState' : 'replaceState'](null, '', `#${state}`);
}

function search(changes, remember = true) {
  set(changes, remember);
  update();
}

function parseWords(text) {
  const prefixes = new Map([['ns', 'namespaces'], ['image', 'image'], ['owner', 'owner'], ['field', 'fields'], ['label', 'labels']]);
  const found = {};
  for (const word of text.match(/\S+\s+(?:in|notin)\s*\([^)]*\)|\S+/g) ?? []) {
    const [, prefix, rest] = word.match(/^(\w+):(.*)$/) ?? [];
    const parameter = prefixes.get(prefix) ?? (/[=!(]/.test(word) ? 'labels' : 'name');
    (found[parameter] ??= []).push(prefixes.has(prefix) ? rest : word);
  }
  return Object.fromEntries(Object.entries(found).map(([name, values]) => [name, values.join(',')]));
}

function drawCatalog(catalog) {
  const shape = JSON.stringify([catalog.kinds, catalog.clusters.map(({ id }) => id), get('kind')]);
  if (shape !== drawnCatalog) {
    drawnCatalog = shape;
    const kinds = new Set([...catalog.kinds, ...(catalog.kinds.includes('pods') ? ['all'] : []), get('kind')]);
    byId('kind').replaceChildren(...[...kinds].filter(Boolean).map((kind) => new Option(kind, kind)));
    byId('kind').value = get('kind') || (kinds.has('pods') ? 'pods' : catalog.kinds[0]);
    byId('clusters').replaceChildren(...catalog.clusters.map(({ id }) => button('chip', () => {
      const others = clusters().filter((one) => one !== id);
      search({ clusters: (clusters().includes(id) ? others : [...others, id]).join(',') });
    }, element('i'), id, element('small'))));
  }
  catalog.clusters.forEach((cluster, index) => {
    const chip = byId('clusters').children[index];
    chip.setAttribute('aria-pressed', clusters().includes(cluster.id));
    chip.firstChild.className = cluster.stale ? 'dot stale' : 'dot';
    chip.lastChild.textContent = chip.title = cluster.freshness;
  });
}

function drawTimeControls() {
  for (const choice of byId('spans').children) choice.setAttribute('aria-pressed', spans[choice.textContent] === span());
  byId('live').setAttribute('aria-pressed', !until());
  if (document.activeElement === byId('until')) return;
  const end = new Date(until() ?? Date.now());
  byId('until').value = new Date(end - end.getTimezoneOffset() * 60e3).toJSON()?.slice(0, 19) ?? '';
}

function drawSelection() {
  const lane = lanes.find((one) => laneId(one) === get('open'));
  const position = Number(get('change')) || null;
  markLane(get('open'), position);
  if (lane) showDetail(lane, position); else closeDetail();
}

function open(lane, position) {
  set({ open: lane && laneId(lane), change: position });
  drawSelection();
}

function update(quietly) {
  clearTimeout(refresh);
  drawTimeControls();
  if (!quietly) byId('timeline').setAttribute('aria-busy', true);
  load(async (signal) => {
    try {
      const catalog = await ask('catalog', {}, signal);
      drawCatalog(catalog);
      if (catalog.kinds.length === 0) throw new Error('Nothing is mirrored yet. Start keelson sync.');
      const data = await ask('timeline', {
        ...parseWords(get('q')),
        kind: byId('kind').value,
        clusters: get('clusters'),
        since: until() ? until() - span() : `${span()}ms`,
        until: until() ?? '',
      }, signal);
      lanes = data.lanes;
      showProblem('');
      drawTimeline(data, open);
      drawSelection();
    } catch (error) {
      // What an earlier search found must not pass for the answer to this one.
      if (!signal.aborted && !quietly) {
        lanes = [];
        clearTimeline();
        closeDetail();
      }
      throw error;
    } finally {
      if (!signal.aborted) {
        byId('timeline').setAttribute('aria-busy', false);
        if (!until()) refresh = setTimeout(refreshIfSeen, refreshEvery);
      }
    }
  });
}

function refreshIfSeen() {
  const busy = document.hidden || byId('sign-in').open || !getSelection().isCollapsed;
  if (busy) refresh = setTimeout(refreshIfSeen, refreshEvery); else update(true);
}

function moveFocus(step) {
  const rows = [...byId('lanes').querySelectorAll('.lane')];
  const from = document.activeElement.dataset.id ?? get('open');
  const index = rows.findIndex((row) => row.dataset.id === from) + step;
  if (index < 0) byId('words').focus();
  rows[index]?.focus();
  if (get('open')) rows[index]?.click();
}

function onKey(key) {
  if (key.ctrlKey || key.metaKey || key.altKey || byId('sign-in').open) return;
  const actions = {
    '/': () => byId('words').select(),
    ArrowDown: () => moveFocus(1),
    ArrowUp: () => moveFocus(-1),
    ArrowLeft: () => stepChange(false),
    ArrowRight: () => stepChange(true),
    Escape: () => byId('close').click(),
  };
  const name = { j: 'ArrowDown', k: 'ArrowUp', h: 'ArrowLeft', l: 'ArrowRight' }[key.key] ?? key.key;
  const leavesSearch = key.target === byId('words') && key.key === 'ArrowDown';
  const scrollsCode = key.target === byId('code') && /^Arrow(Up|Down)/.test(key.key);
  if (!actions[name] || scrollsCode || (key.target.matches('input, select') && !leavesSearch)) return;
  key.preventDefault();
  if (name === '/') byId('words').focus();
  actions[name]();
}

function followAddress() {
  state = new URLSearchParams(location.hash.slice(1));
  byId('words').value = get('q');
  update();
}

function searchWords() {
  clearTimeout(typing);
  search({ q: byId('words').value.trim() }, false);
}

byId('spans').append(...Object.entries(spans).map(([label, length]) => button('', () => search({ span: length }), label)));
byId('kind').addEventListener('change', () => search({ kind: byId('kind').value }));
byId('live').addEventListener('click', () => search({ until: until() ? null : Date.now() }));
byId('until').addEventListener('change', () => {
  const time = new Date(byId('until').value).getTime();
  if (time > 1e12) search({ until: time });
});
byId('words').addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(searchWords, 300);
});
byId('search').addEventListener('submit', (submit) => {
  submit.preventDefault();
  searchWords();
});
byId('close').addEventListener('click', () => {
  byId('lanes').querySelector('[aria-current=true]')?.focus();
  open(null, null);
});
byId('sign-in').addEventListener('submit', () => {
  sessionStorage.setItem('token', byId('token').value.trim());
  byId('token').value = '';
  update();
});
watchAxis((from, to) => search({ until: to, span: Math.max(to - from, 1000) }));
watchDetail((position) => {
  set({ change: position });
  drawSelection();
});
document.addEventListener('keydown', onKey);
window.addEventListener('popstate', followAddress);
followAddress();
