// Holds a live log still while someone has scrolled up in it, or has selected some of it.

function holdWhileRead() {
  const lines = document.getElementById('lines');
  if (!lines) return;
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(lines, true);
  const isScrolledUp = lines.scrollHeight - lines.scrollTop - lines.clientHeight >= 8;
  document.getElementById('log').toggleAttribute('data-reading', isSelected || isScrolledUp);
}

document.addEventListener('scroll', holdWhileRead, {capture: true});
document.addEventListener('selectionchange', holdWhileRead);

document.addEventListener('click', (event) => {
  if (event.target.id !== 'follow') return;
  const lines = document.getElementById('lines');
  getSelection().removeAllRanges();
  lines.scrollTo(0, lines.scrollHeight);
  lines.focus({preventScroll: true});
  holdWhileRead();
});

// A log that came with its page starts at its end, as one that is fetched does.
document.getElementById('lines')?.scrollTo(0, 1e9);
