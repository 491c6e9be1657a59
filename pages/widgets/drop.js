// Takes dropped files and folders, and streams each file to the server as a request of its own.

const LANES = 3;
const TRIES = 5;
const RETRY_MILLISECONDS = 1500;

/** Every file in or below a dropped entry, as [path, file]. */
async function filesBelow(entry) {
  if (entry.isFile) {
    return [[entry.fullPath.slice(1), await new Promise((ok, fail) => entry.file(ok, fail))]];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder's entries come a hundred at a time.
  for (let part; (part = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length; ) {
    found.push(await Promise.all(part.map(filesBelow)));
  }
  return found.flat(2);
}

class Drop {
  constructor(root) {
    const picker = (label, properties, className) => {
      const input = element("input", { type: "file", hidden: true, ...properties });
      input.onchange = () => {
        const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
        input.value = "";
        this.take(files);
      };
      return element("span", {}, element("button", { className, onclick: () => input.click() }, label), input);
    };
    this.prompt = element("strong");
    this.filePicker = picker("Choose files", { multiple: true, name: "files" }, "");
    this.pickers = element("div", { className: "row" },
      picker("Choose a folder", { webkitdirectory: true, name: "folder" }, "primary"), this.filePicker);
    this.bar = element("progress", { hidden: true });
    this.stop = element("button", { hidden: true, onclick: () => this.sending.abort() }, "Stop");
    this.status = element("div", { className: "quiet", role: "status" });
    this.failures = element("ul", { className: "trouble" });
    const zone = element("div", { className: "zone" },
      this.prompt, this.pickers, this.bar, this.status, this.stop, this.failures);
    zone.ondragover = zone.ondragleave = (event) => {
      event.preventDefault();
      zone.classList.toggle("over", event.type === "dragover");
    };
    zone.ondrop = (event) => {
      zone.ondragleave(event);
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
      this.take(Promise.all(entries.filter(Boolean).map(filesBelow)).then((all) => all.flat()));
    };
    root.append(zone);
  }

  update(data) {
    this.data = data;
    this.prompt.textContent = data.prompt;
    this.filePicker.hidden = Boolean(data.folderOnly);
    if (!this.status.textContent) this.status.textContent = data.hint;
  }

  async take(coming) {
    if (this.sending) return;
    this.sending = new AbortController();
    const warn = (event) => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    this.showBusy(true);
    this.failures.replaceChildren();
    try {
      await this.sendAll(await coming);
    } catch (error) {
      this.failures.append(element("li", {}, error.message));
    } finally {
      window.removeEventListener("beforeunload", warn);
      this.sending = null;
      this.showBusy(false);
    }
  }

  showBusy(busy) {
    this.pickers.hidden = busy;
    this.bar.hidden = this.stop.hidden = !busy;
  }

  async sendAll(files) {
    if (!files.length) throw new Error("That holds no files.");
    const roots = new Set(files.map(([path]) => (path.includes("/") ? path.split("/")[0] : "")));
    const { settings } = this.data;
    const name = settings?.name || (roots.size === 1 ? [...roots][0] : "");
    const batch = this.data.batch ?? (await ask("batches", "POST", { ...settings, name }));
    Object.assign(this.bar, { max: files.reduce((sum, [, file]) => sum + file.size, 1), value: 0 });
    const waiting = files.values();
    const lane = async () => {
      for (const [path, file] of waiting) {
        if (this.sending.signal.aborted) return;
        await this.send(batch, path, file);
        this.bar.value += file.size;
      }
    };
    this.stored = 0;
    this.total = files.length;
    await Promise.all(Array.from({ length: LANES }, lane));
    const missing = files.length - this.stored;
    this.status.textContent = missing
      ? `${count(missing)} of ${count(files.length)} files were not stored. Drop them again: none is stored twice.`
      : `Stored ${count(files.length)} of ${count(files.length)} files.`;
    // The next drop goes into the same batch, also before the screen has caught up.
    this.data = { ...this.data, batch };
    this.tell("stored", { batch, missing });
  }

  async send(batch, path, file) {
    const { signal } = this.sending;
    for (let attempt = 1; !signal.aborted; attempt++) {
      try {
        await ask(`batches/${batch}/files?name=${encodeURIComponent(path)}`, "PUT", file, { signal });
        this.status.textContent = `Stored ${count(++this.stored)} of ${count(this.total)} files…`;
        return;
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refused || attempt === TRIES) {
          this.failures.append(element("li", {}, `${path}: ${error.message}`));
          return;
        }
        await pause(attempt * RETRY_MILLISECONDS);
      }
    }
  }
}

export default mounted(Drop);
