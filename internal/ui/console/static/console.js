// Keeps pages live. An element with data-every is fetched again after that many
// milliseconds, from its data-source or else from this page, and found there by its id.

const followed = new WeakSet();
const troubles = new Map();
const stale = document.getElementById('stale');
const retryAfter = 3000;
const warnAfter = 5000;
const giveUpAfter = 35000; // The server gives up on a page after 30 seconds.

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function visible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, {once: true}));
  }
}

function showTroubles() {
  stale.textContent = troubles.size ? `This page is not up to date: ${[...troubles.values()][0]}` : '';
}

function describe(error) {
  if (error.name === 'TimeoutError') return 'the console does not answer';
  return error instanceof TypeError ? 'the console has stopped' : error.message;
}

async function follow(region) {
  let pause = region.dataset.every;
  while (pause !== undefined && region.isConnected) {
    await sleep(Number(pause));
    await visible(); // Reads cost money, so a hidden tab makes none.
    const warning = setTimeout(() => {
      troubles.set(region, 'the console does not answer');
      showTroubles();
    }, warnAfter);
    try {
      await refresh(region, region.dataset.source ?? location.href);
      troubles.delete(region);
      pause = region.dataset.every;
    } catch (error) {
      troubles.set(region, describe(error));
      pause = Math.max(pause, retryAfter);
    }
    clearTimeout(warning);
    showTroubles();
  }
}

async function refresh(region, source) {
  const reply = await fetch(source, {signal: AbortSignal.timeout(giveUpAfter)});
  const page = new DOMParser().parseFromString(await reply.text(), 'text/html');
  if (!reply.ok) throw new Error((page.getElementById('error') ?? page.body).textContent);
  if (region.hasAttribute('data-reading')) return; // log.js sets this, so that a log does not move under its reader.
  const before = region.querySelector('[data-follow]');
  const atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 8;
  morph(region, page.getElementById(region.id));
  if (atEnd) region.querySelector('[data-follow]')?.scrollTo(0, 1e9);
  if (!region.dataset.source) document.title = page.title;
  followAll();
}

// morph changes only what differs, so focus, selections and scrolling stay as they are.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !['open', 'disabled', 'data-source'].includes(name)) old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, [...fresh.childNodes]);
}

function morphChildren(parent, wanted) {
  const key = (node) => node.id || node.nodeName;
  const spare = Map.groupBy([...parent.childNodes], key);
  const nodes = wanted.map((fresh) => {
    const old = spare.get(key(fresh))?.shift();
    if (old && !followed.has(old)) morph(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // Only new nodes are placed, unless the order has changed, since moving a node takes its focus.
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function followAll() {
  for (const region of document.querySelectorAll('[data-every]')) {
    if (!followed.has(region)) {
      followed.add(region);
      follow(region);
    }
  }
}

function step(by) {
  const links = [...document.querySelectorAll('a.job')];
  const at = links.indexOf(document.activeElement);
  links[at < 0 ? 0 : at + by]?.focus();
}

function find() {
  const field = document.getElementById('find');
  field.focus();
  field.select();
}

const shortcuts = {'/': find, j: () => step(1), k: () => step(-1)};

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches('input, select') || !shortcuts[event.key]) return;
  event.preventDefault();
  shortcuts[event.key]();
});

// A second click on Retry would start a second job.
document.addEventListener('submit', (event) => {
  if (event.target.method === 'post') event.submitter.disabled = true;
});

// A list notes its rows and the reader's place as it is left, and has both again after Back.
const list = document.querySelector('#jobs[data-source]');

let place;

list?.addEventListener('focusin', (event) => { place = event.target.closest('tr')?.id; });

addEventListener('pagehide', () => {
  if (list) sessionStorage.setItem(location.href, JSON.stringify({rows: list.dataset.source, place}));
});

addEventListener('pageshow', async (event) => {
  document.getElementById('filters')?.reset(); // A browser puts back choices that were never applied.
  const isBack = event.persisted || performance.getEntriesByType('navigation')[0]?.type === 'back_forward';
  const left = JSON.parse(sessionStorage.getItem(location.href));
  if (!list || !isBack || !left) return;
  list.dataset.source = left.rows;
  await refresh(list, left.rows).catch(() => {}); // The next refresh reports any trouble.
  document.getElementById(left.place)?.querySelector('a.job').focus();
});

followAll();
