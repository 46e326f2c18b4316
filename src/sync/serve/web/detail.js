// One object's changes and events, and the diff behind each change.
import { ask, button, byId, element, latestOnly, stamp, visible } from './dom.js';

const loadHistory = latestOnly();
const loadChange = latestOnly();
const verbs = { added: 'Created', modified: 'Changed', deleted: 'Deleted' };

let lane = null;
let history = null;
let chosen = null;
let change = null;
let wholeObject = false;
let onChoose = () => {};

const identity = () => ({
  cluster: lane.cluster, kind: lane.kind, namespace: lane.namespace, name: lane.name, uid: lane.uid,
});

function entry(time, className, verb, text, position) {
  const parts = [element('time', '', stamp(time)), element('i', className),
    element('span', '', element('b', '', visible(verb)), ' ', visible(text))];
  const row = position ? button('entry', () => onChoose(position), ...parts) : element('div', 'entry', ...parts);
  row.title = visible(text);
  if (position) {
    row.dataset.position = position;
    row.setAttribute('aria-current', position === chosen);
  }
  return { time, node: element('li', '', row) };
}

function changeEntry(one) {
  const verb = one.type === 'added' && one.listed ? 'First seen' : verbs[one.type];
  const note = one.listed && one.type !== 'added' ? ' (found later, by a list)' : '';
  const [, field, values] = one.summary?.match(/^(.*?:) (.*)$/s) ?? [];
  return entry(one.time, `change ${one.type}`, field ?? verb, (values ?? one.summary ?? '') + note, one.position);
}

function drawEntries() {
  const { changes } = history;
  const first = changes.at(-1)?.time ?? 0;
  const last = changes[0]?.type === 'deleted' ? changes[0].time : Infinity;
  const entries = [
    ...changes.map(changeEntry),
    ...lane.events.map((event) =>
      entry(event.time, event.warning ? 'event warning' : 'event', event.reason, event.message)),
    ...history.gaps.filter((gap) => gap.from < last && (gap.until ?? Infinity) >= first).map((gap) =>
      entry(gap.from, 'gap', gap.until ? `Not recorded until ${stamp(gap.until)}` : 'Not recorded since', gap.reason)),
  ].sort((a, b) => b.time - a.time).map(({ node }) => node);
  if (history.before) entries.push(element('li', '', button('entry more', loadOlder, 'Show older changes')));
  const hadFocus = byId('entries').contains(document.activeElement);
  byId('entries').replaceChildren(...entries);
  if (hadFocus) byId('entries').querySelector('[aria-current=true]')?.focus({ preventScroll: true });
}

function loadOlder() {
  return loadHistory(async (signal) => {
    const older = await ask('history', { ...identity(), before: history.before }, signal);
    history = { ...older, changes: [...history.changes, ...older.changes] };
    drawEntries();
  });
}

// Marks the words in which a line differs from its counterpart.
function withDifferenceMarked(line, other) {
  const [mine, theirs] = [line, other].map((text) => text.match(/[\w.]+|[^]/gu) ?? []);
  const most = Math.min(mine.length, theirs.length);
  let start = 0, end = 0;
  while (start < most && mine[start] === theirs[start]) start++;
  while (start + end < most && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  if (!mine.slice(0, start).includes(':')) return [line];
  const part = (from, to) => mine.slice(from, to).join('');
  return [part(0, start), element('mark', '', part(start, mine.length - end)), part(mine.length - end)];
}

function drawHunk({ where, lines }) {
  const signs = lines.map((line) => line[0]).join('');
  const counterparts = new Map();
  for (const { index, 1: removed, 2: added } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let i = index; removed.length === added.length && i < index + removed.length; i++) {
      counterparts.set(i, i + removed.length).set(i + removed.length, i);
    }
  }
  const text = (index) => visible(lines[index].slice(1));
  return [element('div', 'where', visible(where)), ...lines.map((line, index) =>
    element({ '+': 'ins', '-': 'del' }[line[0]] ?? 'div', 'line',
      ...(counterparts.has(index) ? withDifferenceMarked(text(index), text(counterparts.get(index))) : [text(index)])))];
}

function drawChange() {
  const hasDiff = change.type === 'modified';
  const asDiff = hasDiff && !wholeObject;
  byId('moment').textContent = `${{ added: 'As it was', modified: 'Changed', deleted: 'Deleted' }[change.type]} at ${stamp(change.time)}`;
  byId('show-diff').disabled = !hasDiff;
  byId('show-diff').setAttribute('aria-pressed', asDiff);
  byId('show-yaml').setAttribute('aria-pressed', !asDiff);
  const content = asDiff ? change.hunks.flatMap(drawHunk) : [element('pre', '', visible(change.yaml))];
  if (content.length === 0) content.push(element('p', 'note', 'Only its version, its field managers or a redacted value changed.'));
  byId('code').replaceChildren(...content);
  byId('code').scrollTop = 0;
}

function choose(position) {
  chosen = position;
  drawEntries();
  byId('entries').querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' });
  return loadChange(async (signal) => {
    change = await ask('change', { ...identity(), before: position ? position + 1 : '' }, signal);
    drawChange();
  });
}

export function closeDetail() {
  lane = history = change = chosen = null;
  loadHistory(() => {});
  loadChange(() => {});
  byId('detail').hidden = true;
}

// Without a position it shows the newest change.
export function showDetail(next, position) {
  const same = history && Object.entries(identity()).every(([field, value]) => next[field] === value);
  if (!same) closeDetail();
  lane = next;
  byId('detail').hidden = false;
  byId('name').textContent = visible(lane.name);
  byId('place').textContent = `${lane.kindName} in ${[lane.cluster, lane.namespace].filter(Boolean).join(' / ')}`;
  if (!same) for (const id of ['entries', 'moment', 'code']) byId(id).replaceChildren();
  return loadHistory(async (signal) => {
    const behind = !same || (lane.changes[0]?.position ?? 0) > (history.changes[0]?.position ?? 0);
    if (behind) history = await ask('history', identity(), signal);
    const wanted = position ?? lane.changes[0]?.position ?? history.changes[0]?.position ?? null;
    if (wanted === chosen && change) drawEntries(); else await choose(wanted);
  });
}

export function stepChange(later) {
  const changes = history?.changes ?? [];
  const next = later ? changes.findLast((one) => one.position > chosen) : changes.find((one) => one.position < chosen);
  if (next) onChoose(next.position); else if (!later && history?.before) loadOlder();
}

export function watchDetail(chooseChange) {
  onChoose = chooseChange;
  for (const id of ['show-diff', 'show-yaml']) {
    byId(id).addEventListener('click', () => {
      wholeObject = id === 'show-yaml';
      if (change) drawChange();
    });
  }
}
