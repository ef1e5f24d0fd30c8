'use strict';
// While something is awaited, the page asks for the subscription's version, and loads again when that changes.
// Its polls slow down, and stop after half an hour or while it is hidden. Coming back to it starts them afresh.
(() => {
  const { poll, version } = document.getElementById('subscription').dataset;
  let timer, since;

  async function ask() {
    try {
      const answer = await fetch(poll);
      if (answer.ok && String((await answer.json()).version) !== version) return location.reload();
    } catch (offline) {
      // The next poll tries again.
    }
    const waited = Date.now() - since;
    clearTimeout(timer);
    if (!document.hidden && waited < 30 * 60000) timer = setTimeout(ask, waited < 2 * 60000 ? 2000 : 10000);
  }

  function watch() {
    since = Date.now();
    if (poll && !document.hidden) ask();
  }

  document.addEventListener('visibilitychange', watch);
  addEventListener('pageshow', (event) => (event.persisted ? location.reload() : watch()));
})();
