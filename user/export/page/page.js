// SPDX-License-Identifier: GPL-2.0
// Draws the timeline of a report. Its data comes from timeline.c, and unpack() names each number.
// Times are nanoseconds from data.origin_us. A name is only ever given to the page as text.

const BAR_OLDER = 1, BAR_STAYS = 2, BAR_UNSURE = 4;
// A group starts folded if it has more rows than the first, and never shows more than the second.
const ROWS_OPEN = 10, ROWS_MAX = 300;
// Marks that are nearer than this many pixels are drawn as one.
const GRAIN = 3;

const byId = id => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const byStart = (a, b) => a.start - b.start;

let data, groups, view, chosen, moment;
const ticksById = new Map(), folds = new Map();

function make(tag, className, ...children) {
	const element = document.createElement(tag);

	element.className = className;
	element.append(...children);
	return element;
}

function timeText(ns) {
	const us = data.origin_us + Math.floor(ns / 1000);

	return `${Math.floor(us / 1e6)}.${String(us % 1e6).padStart(6, '0')}`;
}

function durationText(ns) {
	const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'us']].find(([n]) => ns >= n) || [1, 'ns'];

	return `${Number((ns / size).toPrecision(3))}${unit}`;
}

async function unpack() {
	const bytes = Uint8Array.from(atob(byId('data').textContent), c => c.charCodeAt(0));
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));

	data = await new Response(stream).json();
	const text = number => data.texts[number];

	data.ticks = data.ticks.map(([start, took, id, count, cause, title, task, sites, crossCalls,
		flushes, cpus, stack, ...changes]) => ({
		start, end: start + took, id, count, sites, crossCalls, flushes, look: 'tick',
		kind: text(cause), name: text(title), task: text(task), cpus: text(cpus),
		stack: text(stack), changes: changes.map(text),
	})).sort(byStart);
	data.ticks.forEach(tick => ticksById.set(tick.id, tick));
	data.bars = data.bars.map(([start, took, kind, name, task, count, flags, dangles, op,
		endOp]) => ({
		start, end: start + took, count, flags, dangles, op, endOp,
		kind: text(kind), name: text(name), task: text(task),
		look: text(kind).replace('filter ', '') + (flags & BAR_UNSURE ? ' unsure' : ''),
	})).sort(byStart);
	data.findings = [...document.querySelectorAll('.findings a')].map(link => ({
		start: Number(link.dataset.ns), end: Number(link.dataset.ns), op: Number(link.dataset.op),
		name: link.lastChild.textContent, task: '', look: link.parentNode.className, link,
	})).sort(byStart);
}

function gather(marks, keyOf) {
	const lists = new Map();

	for (const mark of marks) {
		const key = keyOf(mark);

		(lists.get(key) || lists.set(key, []).get(key)).push(mark);
	}
	return [...lists];
}

function rowsOf(marks, keyOf) {
	return gather(marks, keyOf).map(([name, own]) => ({
		name, marks: () => own, pinned: own.some(mark => Number.isFinite(mark.dangles)),
	}));
}

function cpuRows(ticks) {
	const lists = new Map();
	const ranges = cpus => lists.get(cpus) ||
		lists.set(cpus, cpus.split(',').map(range => range.split('-').map(Number))).get(cpus);
	const hits = (tick, cpu) => ranges(tick.cpus).some(([a, b = a]) => a <= cpu && cpu <= b);

	return data.cpus.flatMap(([first, count, isolated]) => Array.from({ length: count }, (_, i) => {
		let own;

		return {
			name: `CPU ${first + i}${isolated ? ' (isolated)' : ''}`,
			pinned: isolated,
			marks: () => own || (own = ticks.filter(tick => hits(tick, first + i))),
		};
	}));
}

// Sorts all that matches the filter into groups of rows.
function arrange() {
	const words = byId('filter').value.toLowerCase().split(/\s+/).filter(Boolean);
	const fits = text => words.every(word => text.toLowerCase().includes(word));
	const wanted = mark => fits(`${mark.kind} ${mark.name} ${mark.task}`);
	const isLasting = bar => bar.flags & BAR_OLDER && bar.flags & BAR_STAYS && bar.dangles === null;
	const bars = data.bars.filter(bar => !bar.kind.endsWith('gap') && wanted(bar));
	const ticks = data.ticks.filter(wanted), hits = ticks.filter(tick => tick.cpus);
	const rank = kind => (kind === 'key') - (kind === 'module');
	const group = (name, marks, rows) => ({ name, marks, rows });
	const most = Math.max(...data.filters), least = Math.min(...data.filters);
	const filters = data.filters.map((count, i) => ({
		start: data.start + i * data.step, end: data.start + (i + 1) * data.step, task: '',
		name: counted(count, 'socket or seccomp filter'), look: 'count', height: count / most,
	})).filter(step => step.height && most > least);
	const lasting = bars.filter(isLasting);

	groups = [
		group('Findings', data.findings.filter(wanted), []),
		group('Gaps', data.bars.filter(bar => bar.kind === 'gap'), []),
		...gather(bars.filter(bar => !isLasting(bar)), bar => bar.kind)
			.sort(([a], [b]) => rank(a) - rank(b))
			.map(([kind, own]) => group(kind, own, rowsOf(own, bar => bar.name))),
		{
			...group(`filters, up to ${most}`, fits('filters') ? filters : [], []),
			hatched: data.bars.filter(bar => bar.kind === 'filter gap'),
		},
		group('Operations', ticks, rowsOf(ticks, tick => tick.kind)),
		group('CPUs interrupted', hits, cpuRows(hits)),
		{
			...group('There throughout', lasting, rowsOf(lasting, b => `${b.kind} ${b.name}`)),
			folded: !words.length,
		},
	].filter(each => each.marks.length || (each.hatched && each.hatched.length));
	layOut();
}

function addRow(className, label, marks) {
	const track = make('div', 'track');

	track.marks = marks;
	track.tabIndex = marks.length ? 0 : -1;
	track.setAttribute('role', 'group');
	track.setAttribute('aria-label', label.textContent);
	label.title = label.textContent;
	byId('rows').append(make('div', `row ${className}`, label, track));
	return track;
}

function addGroup(group) {
	const { name, rows } = group;
	const isFolded = folds.has(name) ? folds.get(name) : group.folded || rows.length > ROWS_OPEN;
	const shown = rows.filter(row => row.pinned).slice(0, isFolded ? ROWS_OPEN : ROWS_MAX);

	if (!rows.length) {
		addRow(group.hatched ? 'head tall' : 'head', make('span', 'label', name), group.marks)
			.hatched = group.hatched;
		return;
	}
	const button = make('button', 'label', isFolded ? `${name} (${rows.length})` : name);

	button.setAttribute('aria-expanded', !isFolded);
	button.dataset.group = name;
	button.onclick = () => {
		folds.set(name, !isFolded);
		layOut();
		[...document.querySelectorAll('button.label')].find(b => b.dataset.group === name).focus();
	};
	addRow('head', button, isFolded ? group.marks : []);
	for (const row of rows.filter((row, i) => shown.includes(row) || (!isFolded && i < ROWS_MAX)))
		addRow(row.pinned ? 'pinned' : '', make('span', 'label', row.name), row.marks());
	if (!isFolded && rows.length > ROWS_MAX)
		addRow('', make('span', 'label', `Filter to see all ${rows.length}`), []);
}

function layOut() {
	byId('rows').replaceChildren();
	groups.forEach(addGroup);
	if (!groups.some(group => group.name !== 'There throughout'))
		byId('rows').prepend(make('p', 'reach', byId('filter').value ?
			'No change matches the filter.' : 'No change to the code was recorded in this time.'));
	draw();
}

const share = ns => Math.min(Math.max((ns - view.start) / (view.end - view.start), 0), 1);
const isInView = mark => mark.end >= view.start && mark.start <= view.end;

function place(element, start, end) {
	element.style.left = `min(${100 * share(start)}%, 100% - ${GRAIN}px)`;
	element.style.width = `${100 * (share(end) - share(start))}%`;
	return element;
}

function drawMark(track, mark, end, width) {
	const element = place(make('div', `mark ${mark.look}`), mark.start, end);

	if (mark.height)
		element.style.height = `max(2px, ${90 * mark.height}%)`;
	else if (mark.flags !== undefined && (share(end) - share(mark.start)) * width > 60)
		element.textContent = mark.task && `by ${mark.task}`;
	element.classList.toggle('chosen', mark === chosen);
	element.title = mark.name;
	element.mark = mark;
	track.append(element);
	if (Number.isFinite(mark.dangles) && mark.dangles <= view.end) {
		const rest = place(make('div', 'mark dangling', 'dangling'), mark.dangles, end);

		rest.mark = mark;
		rest.style.zIndex = 2;
		track.append(rest);
	}
}

// A run of marks that start within one grain is drawn as its first, or as its highest.
function drawTrack(track, width) {
	const grain = (view.end - view.start) * GRAIN / width;
	let first, lead, end;

	track.replaceChildren();
	for (const mark of track.marks.filter(isInView)) {
		const start = Math.max(mark.start, view.start);

		if (lead && start - first < grain && !Number.isFinite(mark.dangles) && mark !== chosen) {
			end = Math.max(end, mark.end);
			lead = mark.height > lead.height ? { ...mark, start: lead.start } : lead;
			continue;
		}
		if (lead)
			drawMark(track, lead, end, width);
		[first, lead, end] = [start, mark, mark.end];
	}
	if (lead)
		drawMark(track, lead, end, width);
	for (const gap of (track.hatched || []).filter(isInView))
		drawMark(track, gap, gap.end, width);
}

function drawAxis(width) {
	const rough = Math.max((view.end - view.start) / 1000 * Math.min(90, width / 2.6) / width, 1);
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
	const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
	const nsOf = us => (us - data.origin_us) * 1000;

	byId('axis').replaceChildren();
	for (let us = Math.ceil((data.origin_us + view.start / 1000) / step) * step;
		nsOf(us) < view.end; us += step) {
		const label = make('span', '', (us / 1e6).toFixed(decimals));

		label.style.left = `${100 * share(nsOf(us))}%`;
		byId('axis').append(label);
	}
}

function draw() {
	const width = byId('axis').clientWidth, overlay = byId('overlay');
	const line = (className, ns, ...label) => place(make('div', className, ...label), ns, ns);

	drawAxis(width);
	document.querySelectorAll('.track').forEach(track => drawTrack(track, width));
	overlay.replaceChildren();
	for (const gap of data.bars.filter(bar => bar.kind === 'gap' && isInView(bar)))
		overlay.append(place(make('div', 'gap'), gap.start, gap.end));
	for (const crash of data.findings.filter(each => each.look.includes('crash') && isInView(each)))
		overlay.append(line('crash', crash.start, make('span', '', 'crash')));
	if (isShown(moment))
		overlay.append(line('moment', moment));
}

// Shows a stretch of time of that length, as near to that start as the history allows.
function show(start, length) {
	const all = Math.max(data.end - data.start, 1);

	length = Math.min(Math.max(length, 1000), all);
	start = Math.min(Math.max(start, data.start), data.start + all - length);
	view = { start, end: start + length };
	draw();
}

const isShown = ns => ns >= view.start && ns <= view.end;

function zoom(factor, about = isShown(moment) ? moment : (view.start + view.end) / 2) {
	show(about - (about - view.start) * factor, (view.end - view.start) * factor);
}

function pan(parts) {
	show(view.start + parts * (view.end - view.start), view.end - view.start);
}

function describeTick(tick) {
	const known = (count, noun) => count === null ? `${noun}s not known` : counted(count, noun);
	const cost = [known(tick.sites, 'site'), known(tick.crossCalls, 'cross-call')];
	const what = `${tick.kind}, op ${tick.id} at ${timeText(tick.start)}`;
	const parts = [make('p', '', `${what}, by ${tick.task}.`)];

	if (tick.count > 1)
		parts.push(make('p', 'doubt', `It is the first of ${tick.count} that are summed up here.`));
	if (tick.flushes)
		cost.push(`${tick.flushes} TLB flush${tick.flushes === 1 ? '' : 'es'}`);
	if (tick.sites !== null)
		cost.unshift(durationText(tick.end - tick.start));
	parts.push(make('p', '', `Cost: ${cost.join(', ')}.`,
		tick.cpus && ` It hit CPU ${tick.cpus}.`));
	if (tick.changes.length)
		parts.push(make('h3', '', 'First changes'));
	for (const [site, before, after] of tick.changes.map(change => change.split('\n')))
		parts.push(make('pre', '', site, make('del', '', before && `- ${before}`),
			make('ins', '', `+ ${after}`)));
	if (tick.stack)
		parts.push(make('h3', '', 'Stack'), make('pre', '', tick.stack));
	return parts;
}

function describeBar(bar) {
	const from = bar.flags & BAR_OLDER ? 'before the start' : timeText(bar.start);
	const to = bar.flags & BAR_STAYS ? 'the end' : timeText(bar.end);
	const by = bar.task && `, by ${bar.task}`;
	const parts = [make('p', '', `${bar.kind}, from ${from} to ${to}${by}.`)];

	if (bar.dangles !== null)
		parts.push(make('p', 'bad', `From ${timeText(bar.dangles)} it leads into freed code.`));
	if (bar.flags & BAR_UNSURE)
		parts.push(make('p', 'doubt', 'Not all of it was seen, so its ends are only bounds.'));
	if (bar.count > 1)
		parts.push(make('p', 'doubt', `It is the first of ${bar.count} that are summed up here.`));
	return parts;
}

function choose(mark) {
	const parts = [make('h2', '', mark.name)];

	if (mark.look === 'tick')
		parts.push(...describeTick(mark));
	else if (mark.flags !== undefined)
		parts.push(...describeBar(mark));
	else
		parts.push(make('p', '', `At ${timeText(mark.start)}.`));
	for (const tick of [mark.op, mark.endOp].map(id => ticksById.get(id)).filter(Boolean))
		parts.push(make('h2', '', tick.name), ...describeTick(tick));
	byId('detail').replaceChildren(...parts);
	byId('detail').className = 'open';
	byId('detail').scrollTop = 0;
	[chosen, moment] = [mark, mark.start];
	if (isInView(mark))
		draw();
	else
		show(mark.start - (view.end - view.start) / 2, view.end - view.start);
}

function onKey(event) {
	const track = event.target;
	const step = by => {
		const at = track.marks.indexOf(chosen);
		const next = at < 0 ? track.marks.find(isInView) || track.marks[0] : track.marks[at + by];

		if (next)
			choose(next);
	};
	const move = by => {
		const tracks = [...document.querySelectorAll('.track[tabindex="0"]')];

		(tracks[tracks.indexOf(track) + by] || track).focus();
	};
	const action = {
		ArrowLeft: () => event.shiftKey ? pan(-0.25) : step(-1),
		ArrowRight: () => event.shiftKey ? pan(0.25) : step(1),
		ArrowUp: () => move(-1),
		ArrowDown: () => move(1),
		'+': () => zoom(0.5),
		'=': () => zoom(0.5),
		'-': () => zoom(2),
		0: () => zoom(1e18),
	}[event.key];

	if (track.marks && action && !event.ctrlKey && !event.metaKey && !event.altKey) {
		event.preventDefault();
		action();
	}
}

function listen() {
	const rows = byId('rows'), axis = byId('axis');
	const timeAt = event => view.start + (view.end - view.start) *
		Math.max(event.clientX - axis.getBoundingClientRect().left, 0) / axis.clientWidth;
	let drag;

	rows.onpointerdown = event => {
		drag = event.target.closest('.track') && { x: event.clientX, mark: event.target.mark };
	};
	window.onpointermove = event => {
		if (drag && event.buttons && (drag.moved || Math.abs(event.clientX - drag.x) > GRAIN)) {
			pan((drag.x - event.clientX) / axis.clientWidth);
			drag = { x: event.clientX, moved: true };
		}
	};
	window.onpointerup = () => {
		if (drag && drag.mark)
			choose(drag.mark);
		drag = null;
	};
	// The first click redraws what it has hit, so there is no dblclick event.
	rows.onmousedown = event => {
		if (event.detail === 2 && event.target.closest('.track'))
			zoom(0.25, timeAt(event));
	};
	rows.addEventListener('wheel', event => {
		if (event.ctrlKey || event.metaKey) {
			event.preventDefault();
			zoom(Math.exp(event.deltaY / 200), timeAt(event));
		}
	}, { passive: false });
	rows.onkeydown = onKey;
	byId('filter').oninput = arrange;
	byId('in').onclick = () => zoom(0.5);
	byId('out').onclick = () => zoom(2);
	byId('all').onclick = () => zoom(1e18);
	byId('earlier').onclick = () => pan(-0.5);
	byId('later').onclick = () => pan(0.5);
	window.onresize = draw;
	for (const finding of data.findings)
		finding.link.onclick = () => choose(finding);
}

unpack().then(() => {
	byId('timeline').hidden = false;
	show(data.start, Infinity);
	arrange();
	listen();
});
