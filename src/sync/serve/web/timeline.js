// Draws one lane for each lifetime.
import { button, byId, dayOf, element, stamp, timeOfDay, visible } from './dom.js';

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const steps = [second, 5 * second, 15 * second, 30 * second, minute, 2 * minute, 5 * minute,
  15 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 30 * day];

let shown = null;

export const laneId = (lane) => [lane.cluster, lane.kind, lane.namespace, lane.name, lane.uid].join('/');

const percent = (time) =>
  100 * Math.min(1, Math.max(0, (time - shown.since) / (shown.until - shown.since)));

function placed(className, from, until, title) {
  const node = element('i', className);
  node.style.left = `${percent(from)}%`;
  if (until !== null) node.style.width = `${percent(until) - percent(from)}%`;
  if (title) node.title = visible(title);
  return node;
}

function mood(condition) {
  const [, ready, wanted] = condition.match(/^(\d+)\/(\d+) ready$/) ?? [];
  if (ready) return Number(ready) >= Number(wanted) ? 'good' : 'busy';
  if (/Err|BackOff|Fail|Evicted|NotReady|OOM|Unknown|Invalid|ExitCode|Lost/.test(condition)) return 'bad';
  if (/Pending|Creating|Init|Terminating|Disabled|Gated/.test(condition)) return 'busy';
  return /^(Running|Ready|Active|Bound)$/.test(condition) ? 'good' : '';
}

// Of marks that would cover each other, only the first is drawn.
function thinned(marks, sort) {
  const taken = new Set();
  return marks.filter((mark) => {
    const spot = `${Math.round(percent(mark.time) * 5)} ${sort(mark)}`;
    return !taken.has(spot) && taken.add(spot);
  });
}

function drawTrack(lane, deletion, tone) {
  const added = lane.changes.findLast((change) => change.type === 'added');
  const born = Math.min(lane.created ?? Infinity, added?.time ?? lane.created ?? shown.since);
  const track = element('span', 'track', placed(deletion ? 'life gone' : 'life', born, deletion?.time ?? shown.until));
  // The condition is known to hold only since the last change.
  if (!deletion && tone && (lane.changes.length > 0 || !shown.moreMarks)) {
    track.append(placed(`life ${tone}`, lane.changes[0]?.time ?? born, shown.until, lane.condition));
  }
  const gaps = shown.gaps.filter((gap) => gap.cluster === lane.cluster && gap.kind === lane.kind);
  if (shown.keptFrom) gaps.push({ from: 0, until: shown.keptFrom, reason: 'history is not kept that long' });
  for (const gap of gaps) {
    const until = gap.until ?? shown.until;
    if (until < shown.since || gap.from > shown.until) continue;
    track.append(placed('gap', gap.from, until, `Not recorded: ${gap.reason}`));
  }
  const events = lane.events.filter((event) => event.time >= shown.since);
  for (const event of thinned(events, (one) => one.warning)) {
    track.append(placed(event.warning ? 'event warning' : 'event', event.time, null,
      `${stamp(event.time)} ${event.reason}: ${event.message}`));
  }
  for (const change of thinned(lane.changes, (one) => one.type).reverse()) {
    const mark = placed(`change ${change.type}`, change.time, null, `${stamp(change.time)} ${change.type}`);
    mark.dataset.position = change.position;
    track.append(mark);
  }
  return track;
}

function drawLane(lane, showKind, onOpen) {
  const deletion = lane.changes[0]?.type === 'deleted' ? lane.changes[0] : null;
  const condition = deletion ? 'Deleted' : lane.condition;
  const tone = deletion ? 'gone' : mood(condition);
  const name = element('span', 'name', visible(lane.name));
  name.title = visible(lane.name);
  if (showKind) name.prepend(element('small', '', lane.kindName, ' '));
  const row = button(`lane ${tone}`, (click) => onOpen(lane, Number(click.target.dataset.position) || null),
    element('span', 'label', name, element('span', `condition ${tone}`, visible(condition))),
    drawTrack(lane, deletion, tone));
  row.dataset.id = laneId(lane);
  row.tabIndex = -1;
  return row;
}

function drawTicks() {
  if (!shown) return;
  const most = Math.max(2, byId('ticks').clientWidth / 85);
  const span = shown.until - shown.since;
  const step = steps.find((one) => span / one <= most) ?? span / most;
  const zone = new Date(shown.since).getTimezoneOffset() * minute;
  const ticks = [];
  for (let time = Math.ceil((shown.since - zone) / step) * step + zone; time < shown.until; time += step) {
    const midnight = step >= day || (time - zone) % day === 0;
    const text = midnight ? dayOf(time) : timeOfDay(time).slice(0, step < minute ? 8 : 5);
    const tick = element('span', 'tick', percent(time) < 100 - 70 / most ? text : '');
    tick.style.left = `${percent(time)}%`;
    ticks.push(tick);
  }
  byId('ticks').replaceChildren(...ticks);
}

// Tab stops at one lane only, and the arrow keys go on from there.
export function markLane(id, position) {
  byId('lanes').querySelector('.cursor')?.remove();
  const rows = [...byId('lanes').querySelectorAll('.lane')];
  for (const row of rows) {
    row.setAttribute('aria-current', row.dataset.id === id);
    row.tabIndex = -1;
  }
  const entry = rows.find((row) => row.dataset.id === id) ?? rows[0];
  if (entry) entry.tabIndex = 0;
  const changes = shown?.lanes.find((lane) => laneId(lane) === id)?.changes ?? [];
  const chosen = changes.find((change) => !position || change.position === position);
  if (chosen) entry.lastChild.append(placed('cursor', chosen.time, null));
}

export function drawTimeline(data, onOpen) {
  shown = data;
  const focused = document.activeElement?.dataset.id;
  const showKind = new Set(data.lanes.map((lane) => lane.kind)).size > 1;
  const rows = [];
  data.lanes.forEach((lane, index) => {
    const last = data.lanes[index - 1];
    if (last?.cluster !== lane.cluster || last?.namespace !== lane.namespace) {
      rows.push(element('h2', 'group', lane.cluster, element('span', '', lane.namespace && ` / ${lane.namespace}`)));
    }
    rows.push(drawLane(lane, showKind, onOpen));
  });
  if (rows.length === 0) rows.push(element('p', 'note', 'Nothing matches in this time.'));
  if (data.moreLanes) rows.push(element('p', 'note', 'There may be more. Narrow the search to see them.'));
  byId('lanes').replaceChildren(...rows);
  const count = `${data.moreLanes ? 'First ' : ''}${data.lanes.length} object${data.lanes.length === 1 ? '' : 's'}` +
    (data.moreMarks ? ', newest changes only' : '');
  if (byId('count').textContent !== count) byId('count').textContent = count;
  if (focused) rows.find((row) => row.dataset.id === focused)?.focus({ preventScroll: true });
  drawTicks();
}

export function clearTimeline() {
  shown = null;
  for (const id of ['lanes', 'ticks', 'count']) byId(id).replaceChildren();
}

export function watchAxis(onZoom) {
  const axis = byId('ticks');
  new ResizeObserver(drawTicks).observe(axis);
  axis.addEventListener('pointerdown', (down) => {
    if (!shown) return;
    const { left, width } = axis.getBoundingClientRect();
    const { since, until } = shown;
    const timeAt = (x) => Math.round(since + Math.min(1, Math.max(0, (x - left) / width)) * (until - since));
    const range = (event) => [down.clientX, event.clientX].sort((a, b) => a - b).map(timeAt);
    axis.setPointerCapture(down.pointerId);
    axis.onpointermove = (move) => {
      axis.querySelector('.brush')?.remove();
      axis.append(placed('brush', ...range(move)));
    };
    axis.onpointerup = axis.onpointercancel = (up) => {
      axis.onpointermove = axis.onpointerup = axis.onpointercancel = null;
      axis.querySelector('.brush')?.remove();
      if (up.type === 'pointerup' && Math.abs(up.clientX - down.clientX) > 4) onZoom(...range(up));
    };
  });
}
