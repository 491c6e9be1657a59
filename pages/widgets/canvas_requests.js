// How the canvas talks to the server: reads in which only the latest matters, and ordered writes.

const RETRY_MILLISECONDS = 2000;

/** One run at a time. However often it is wanted meanwhile, it runs just once more. */
class Latest {
  /** `settled` is called after the last run, with the error if that failed. */
  constructor(work, settled) {
    Object.assign(this, { work, settled, busy: false });
  }

  async want() {
    this.wanted = true;
    if (this.busy) return;
    this.busy = true;
    let failure;
    while (this.wanted) {
      this.wanted = false;
      failure = await this.work().then(() => null, (error) => error);
    }
    this.busy = false;
    this.settled(failure);
  }
}

/** Changes on their way, in order. Each is safe to send twice, so it is sent until it is answered. */
class Changes {
  /** `answered(change, refusal)` hears of each; `stalled()` of a server that does not answer. */
  constructor(answered, stalled) {
    Object.assign(this, { answered, stalled, waiting: [] });
  }

  async send(change) {
    if (this.waiting.push(change) > 1) return;
    while (this.waiting.length) {
      const { image, route, body } = this.waiting[0];
      const failure = await ask(`images/${image}/${route}`, "POST", body).then(() => null, (error) => error);
      if (failure && !(failure instanceof Refused)) {
        this.stalled(failure);
        await pause(RETRY_MILLISECONDS);
      } else {
        this.answered(this.waiting.shift(), failure?.message);
      }
    }
  }
}

/** A part of an image, or of its outlines. There is no bitmap if there is nothing to show. */
async function fetchPicture(image, route, part) {
  const response = await fetch(`api/images/${image}/${route}?${new URLSearchParams(part)}`);
  if (!response.ok) throw new (response.status === 400 ? Refused : Error)(await response.text());
  const bitmap = response.status === 204 ? null : await createImageBitmap(await response.blob());
  return { bitmap, part, headers: response.headers };
}
