// Labels on their way to the server. They wait in the browser's storage, so that neither a
// refresh nor a lost connection drops one, and each has a token, so that none is stored twice.

const MOST_PER_REQUEST = 200;
const RESEND_MILLISECONDS = 2000;

class Outbox {
  /** `changed` hears of each change, with the cause if something went wrong. */
  constructor(name, changed) {
    this.name = `microtally labels ${name}`;
    this.changed = changed;
  }

  get waiting() {
    return JSON.parse(localStorage.getItem(this.name) ?? "[]");
  }

  set waiting(labels) {
    if (labels.length) localStorage.setItem(this.name, JSON.stringify(labels));
    else localStorage.removeItem(this.name);
  }

  add(labels) {
    const token = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.waiting = [...this.waiting, ...labels.map((label) => ({ ...label, token: token() }))];
    this.flush();
  }

  /** Resolves once all are stored. One request is in flight at a time, which keeps their order. */
  flush() {
    return (this.flushing ??= this.sendAll().finally(() => (this.flushing = null)));
  }

  async sendAll() {
    for (let most = MOST_PER_REQUEST, part; (part = this.waiting.slice(0, most)).length; ) {
      let trouble = "";
      try {
        await ask("labels", "POST", part, { keepalive: true });
      } catch (error) {
        if (!(error instanceof Refused)) {
          const cause = error instanceof TypeError ? "The server does not answer." : error.message;
          this.changed(`${cause} Your labels are kept here until they can be stored.`);
          await pause(RESEND_MILLISECONDS);
          continue;
        }
        if (part.length > 1) {
          most = 1; // One bad label must not take the others with it.
          continue;
        }
        trouble = error.message;
      }
      const sent = new Set(part.map((label) => label.token));
      this.waiting = this.waiting.filter((label) => !sent.has(label.token));
      this.changed(trouble);
    }
  }
}
