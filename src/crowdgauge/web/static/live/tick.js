// A worker, because browsers slow the timers of a hidden tab down to one a minute.
setInterval(() => postMessage(null), 500);
