// The server draws. This sends it what the viewer does, and shows what comes back. Whatever comes from the
// world goes into the page as text, never as markup.

const byId = (id) => document.getElementById(id);
const view = byId('view');
const controls = byId('controls').querySelectorAll('[name]');
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
// The server knows a camera by this, which therefore lasts through a reload.
const viewer = sessionStorage.getItem('viewer') ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
sessionStorage.setItem('viewer', viewer);

let secret = sessionStorage.getItem('secret') ?? '';
let latest = null;
// What the viewer has done since the last request.
let gestures = {};
let gaze = {x: 0.5, y: 0.5};

function add(name, amount) {
    gestures[name] = Math.max(-1000, Math.min(1000, (gestures[name] ?? 0) + amount));
}

// --- Input ---

function placeOf(event) {
    const box = view.getBoundingClientRect();
    const within = (share) => Math.max(0, Math.min(1, share));
    return {
        x: within((event.clientX - box.left) / box.width),
        y: within((event.clientY - box.top) / box.height)
    };
}

const clickPixels = 4;
let press = null;
view.addEventListener('pointerdown', (event) => {
    view.setPointerCapture(event.pointerId);
    press = {x: event.clientX, y: event.clientY, travel: 0, pans: event.button !== 0 || event.shiftKey};
});
view.addEventListener('pointermove', (event) => {
    gaze = placeOf(event);
    if (press === null) {
        return;
    }
    const [x, y] = [event.clientX - press.x, event.clientY - press.y];
    if (press.travel + Math.hypot(x, y) >= clickPixels) {
        press = {...press, x: event.clientX, y: event.clientY, travel: clickPixels};
        const kind = press.pans || latest?.controls.top_down ? 'drag' : 'turn';
        add(`${kind}_x`, x / view.clientHeight);
        add(`${kind}_y`, y / view.clientHeight);
    }
});
view.addEventListener('pointerup', (event) => {
    if (press !== null && press.travel === 0 && event.button === 0) {
        const {x, y} = placeOf(event);
        Object.assign(gestures, {pick_x: x, pick_y: y});
    }
    press = null;
});
view.addEventListener('pointercancel', () => press = null);
view.addEventListener('dblclick', () => gestures.rig = 'follow');
view.addEventListener('contextmenu', (event) => event.preventDefault());
view.addEventListener('wheel', (event) => {
    event.preventDefault();
    add('zoom', event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 500 : 15));
}, {passive: false});

// By their place, so that they suit any layout.
const moves = {
    KeyD: ['x', 1],
    ArrowRight: ['x', 1],
    KeyA: ['x', -1],
    ArrowLeft: ['x', -1],
    KeyE: ['y', 1],
    KeyQ: ['y', -1],
    KeyW: ['z', 1],
    ArrowUp: ['z', 1],
    KeyS: ['z', -1],
    ArrowDown: ['z', -1],
};
// For each, the time up to which it has been counted.
const held = new Map();

function countKeys() {
    const now = performance.now();
    for (const [code, since] of held) {
        const [axis, sign] = moves[code];
        add(`move_${axis}`, sign * Math.min(now - since, 500) / 1000);
        held.set(code, now);
    }
}

view.addEventListener('keydown', (event) => {
    if (event.code in moves && !held.has(event.code) && !event.ctrlKey && !event.metaKey && !event.altKey) {
        held.set(event.code, performance.now());
    } else if (event.code === 'Escape') {
        gestures.select = 0;
    }
});
view.addEventListener('keyup', (event) => {
    countKeys();
    held.delete(event.code);
});
view.addEventListener('blur', () => held.clear());

for (const control of controls) {
    control.addEventListener(
        'change',
        () => gestures[control.name] = control.type === 'checkbox' ? control.checked : control.value);
}
byId('follow').addEventListener(
    'click', () => gestures.follow = latest.followed === latest.selected ? 0 : latest.selected);
byId('players').addEventListener('click', (event) => {
    const id = event.target.dataset.id;
    if (id !== undefined) {
        Object.assign(gestures, {select: id, follow: id});
    }
});

function askForSecret() {
    const form = byId('unlock');
    form.hidden = false;
    byId('secret').focus();
    return new Promise((resolve) => form.addEventListener('submit', (event) => {
        event.preventDefault();
        form.hidden = true;
        // No secret has other characters, and a header cannot.
        secret = byId('secret').value.trim().replace(/[^ -~]/g, '?');
        sessionStorage.setItem('secret', secret);
        resolve();
    }, {once: true}));
}

// --- Output ---

// Only where it differs, so that a selection of text lasts.
function setText(element, text) {
    if (element.textContent !== text) {
        element.textContent = text;
    }
}

// Elements are kept from frame to frame, so that a click's press and release meet the same one.
function setLength(parent, length, make) {
    while (parent.children.length > length) {
        parent.lastElementChild.remove();
    }
    while (parent.children.length < length) {
        parent.append(make(parent.children.length));
    }
}

function showRows(list, rows) {
    setLength(list, 2 * rows.length, (index) => document.createElement(index % 2 === 0 ? 'dt' : 'dd'));
    rows.flat().forEach((text, index) => setText(list.children[index], text));
}

function showPlayers({players, player_count, followed}) {
    const list = byId('players');
    setLength(list, players.length, () => {
        const item = document.createElement('li');
        item.append(document.createElement('button'));
        return item;
    });
    players.forEach(({id, name, colour}, index) => {
        const button = list.children[index].firstChild;
        setText(button, name);
        button.dataset.id = id;
        button.style.setProperty('--team', colour);
        button.setAttribute('aria-pressed', id === followed);
    });
    setText(
        byId('player_count'),
        players.length === player_count ? `${player_count}` : `${players.length} of ${player_count}`);
}

function showBudget({tick_us, period_ms}) {
    const canvas = byId('budget');
    canvas.hidden = tick_us.length === 0;
    const pen = canvas.getContext('2d');
    const budgetHeight = 0.8 * canvas.height;
    const width = canvas.width / 120;
    pen.clearRect(0, 0, canvas.width, canvas.height);
    tick_us.forEach((us, index) => {
        const share = us / 1000 / period_ms;
        const height = Math.max(2, share * budgetHeight);
        pen.fillStyle = share > 1 ? '#ff5c52' : share > 0.75 ? '#f2b134' : '#35c46a';
        pen.fillRect(
            canvas.width - (tick_us.length - index) * width, canvas.height - height, width - 1, height);
    });
    pen.fillStyle = '#97a0b0';
    pen.fillRect(0, canvas.height - budgetHeight, canvas.width, 1);
    pen.font = '18px system-ui, sans-serif';
    pen.fillText(`${period_ms.toFixed(1)} ms`, 6, canvas.height - budgetHeight - 4);
}

function showReport(report) {
    showBudget(report);
    showRows(byId('status'), report.status);
    showRows(byId('systems'), report.systems);
    showRows(byId('fields'), report.fields);
    showPlayers(report);
    byId('slowest').hidden = report.systems.length === 0;
    byId('unselected').hidden = report.fields.length !== 0;
    byId('follow').hidden = report.fields.length === 0;
    setText(byId('follow'), report.followed === report.selected ? 'Stop following' : 'Follow');
    // A client is not told of tiers, sleep, chunks or the view radius.
    for (const element of document.querySelectorAll('.local')) {
        element.disabled = report.is_remote;
    }
    for (const control of controls) {
        const property = control.type === 'checkbox' ? 'checked' : 'value';
        if (!(control.name in gestures) && control[property] !== report.controls[control.name]) {
            control[property] = report.controls[control.name];
        }
    }
}

function showNotice(text) {
    byId('notice').hidden = text === '';
    setText(byId('message'), text);
}

let second = {began: performance.now(), frames: 0};
function countFrame(drawingMs) {
    const ms = performance.now() - second.began;
    ++second.frames;
    if (ms >= 1000) {
        setText(
            byId('rate'),
            `${Math.round(1000 * second.frames / ms)} frames/s, ${drawingMs.toFixed(0)} ms each`);
        second = {began: performance.now(), frames: 0};
    }
}

// --- Frames ---

function requestFrame() {
    countKeys();
    const pixels = (length) => Math.max(1, Math.round(length * devicePixelRatio));
    const query = new URLSearchParams({
        viewer,
        width: pixels(view.clientWidth),
        height: pixels(view.clientHeight),
        search: byId('search').value,
        ...(byId('foveate').checked ? {gaze_x: gaze.x, gaze_y: gaze.y} : {}),
        ...gestures,
    });
    gestures = {};
    return fetch(
        `frame?${query}`,
        {method: 'POST', headers: {Authorization: `Bearer ${secret}`}, signal: AbortSignal.timeout(20000)});
}

async function showFrame(bytes) {
    const end = bytes.indexOf(10);
    const image = await createImageBitmap(new Blob([bytes.subarray(end + 1)], {type: 'image/jpeg'}));
    if (view.width !== image.width || view.height !== image.height) {
        [view.width, view.height] = [image.width, image.height];
    }
    view.getContext('2d', {alpha: false}).drawImage(image, 0, 0);
    image.close();
    latest = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    const {target, distance, yaw, pitch} = latest.camera;
    Object.assign(view.dataset, {tick: latest.tick, target: target.join(), distance, yaw, pitch});
    showReport(latest);
    showNotice('');
    countFrame(latest.drawing_ms);
}

view.focus();
for (;;) {
    // A hidden page gets no animation frames, and so asks for nothing.
    await new Promise(requestAnimationFrame);
    try {
        const response = await requestFrame();
        if (response.ok) {
            await showFrame(new Uint8Array(await response.arrayBuffer()));
        } else {
            showNotice(await response.text());
            await (response.status === 401 ? askForSecret() : sleep(1000));
        }
    } catch (error) {
        console.warn(error);
        showNotice('The server does not answer. Trying again.');
        await sleep(1000);
    }
}
