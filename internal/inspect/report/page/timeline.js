"use strict";

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function size(bytes) {
  return bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GB` : `${Math.round(bytes / 2 ** 20)} MB`;
}

// The name of a step's colour in the style sheet.
function colourOf(step) {
  if (["failed", "cached", "interrupted"].includes(step.result)) return step.result;
  if (step.kind === "opaque" || step.kind === "known") return "opaque";
  return step.kind === "compile" ? "compile" : "link";
}

// A step on the critical path has that colour if it ran, and otherwise its result's.
const criticalColourOf = (step) => (step.result === "ran" || step.result === "remote" ? "critical" : colourOf(step));

// Timeline draws the steps, and below them the memory, on one canvas. An element
// for each step would not stay quick.
class Timeline {
  static axisHeight = 20;
  static memoryHeight = 72;

  constructor(canvas, tip, report, onChoose) {
    Object.assign(this, { canvas, tip, report, chosen: null, whole: Math.max(report.seconds, 0.001) });
    const lanes = report.steps.reduce((most, step) => Math.max(most, step.lane + 1), 1);
    this.laneHeight = Math.min(24, 320 / lanes);
    this.memoryTop = Timeline.axisHeight + lanes * this.laneHeight + 26;
    this.height = Math.ceil(this.memoryTop + Timeline.memoryHeight);
    this.peak = report.memory.reduce((most, sample) => Math.max(most, sample.bytes), 0);
    this.critical = report.critical_path.map((i) => report.steps[i]);
    this.longestFirst = [...report.steps].sort((a, b) => b.seconds - a.seconds);
    canvas.style.height = `${this.height}px`;
    this.listen(onChoose);
    this.show(0, this.whole);
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  listen(onChoose) {
    const { canvas } = this;
    let drag = null;
    canvas.onpointerdown = (event) => {
      drag = { x: event.clientX, from: this.from, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
        this.show(drag.from - ((event.clientX - drag.x) / canvas.clientWidth) * this.span, this.span);
      }
      this.hover(event);
    };
    canvas.onpointerup = (event) => {
      const step = drag && !drag.moved && this.stepAt(event);
      drag = null;
      if (step) onChoose(step);
    };
    canvas.onpointerleave = canvas.onpointercancel = () => {
      drag = null;
      this.tip.hidden = true;
    };
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 150), event.offsetX / canvas.clientWidth);
    }, { passive: false });
  }

  timeAt(event) {
    return this.from + (event.offsetX / this.canvas.clientWidth) * this.span;
  }

  // A step narrower than the pointer is found from a little way off.
  stepAt(event) {
    const lane = Math.floor((event.offsetY - Timeline.axisHeight) / this.laneHeight), time = this.timeAt(event);
    let nearest = null, least = (2 * this.span) / this.canvas.clientWidth;
    for (const step of this.report.steps) {
      const distance = Math.max(step.start - time, time - step.start - step.seconds);
      if (step.lane === lane && distance < least) [nearest, least] = [step, distance];
    }
    return nearest;
  }

  hover(event) {
    const step = this.stepAt(event), time = this.timeAt(event), { tip } = this;
    const sample = event.offsetY > this.memoryTop && this.report.memory.findLast((sample) => sample.at <= time);
    this.canvas.style.cursor = step ? "pointer" : "grab";
    if ((tip.hidden = !step && !sample)) return;
    tip.textContent = step ? `${step.name}\n${step.result} in ${duration(step.seconds)}` : `at most ${size(sample.bytes)} at ${duration(time)}`;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 16}px`;
  }

  // The middle of what is in view of the chosen step, or else of the view.
  focus() {
    const { start = 0, seconds = Infinity } = this.chosen ?? {};
    const left = Math.max(this.from, start), right = Math.min(this.from + this.span, start + seconds);
    return left <= right ? (left + right) / 2 : this.from + this.span / 2;
  }

  // The anchor, a fraction of the width, stays where it is. Without one, the focus
  // comes to the middle.
  zoom(factor, anchor) {
    const span = Math.min(this.whole, Math.max(0.001, this.span * factor));
    this.show(anchor === undefined ? this.focus() - span / 2 : this.from + (this.span - span) * anchor, span);
  }

  show(from, span) {
    this.span = span;
    this.from = Math.max(0, Math.min(from, this.whole - span));
    this.pending ||= requestAnimationFrame(() => this.draw());
  }

  choose(step) {
    this.chosen = step;
    const inView = step.start < this.from + this.span && step.start + step.seconds > this.from;
    this.show(inView ? this.from : step.start - this.span / 3, this.span);
  }

  x(time) {
    return Math.max(-8, Math.min(this.width + 8, ((time - this.from) / this.span) * this.width));
  }

  draw() {
    const { canvas } = this, style = getComputedStyle(canvas), colours = {};
    this.pending = 0;
    this.width = canvas.clientWidth;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    this.drawAxis(pen, colour);
    this.drawSteps(pen, colour);
    this.drawMemory(pen, colour);
  }

  drawAxis(pen, colour) {
    const wanted = (this.span * 110) / this.width;
    const ticks = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800];
    const tick = ticks.find((tick) => tick >= wanted) ?? Math.ceil(wanted / 3600) * 3600;
    const digits = Math.max(0, Math.ceil(-Math.log10(tick)));
    for (let n = Math.ceil(this.from / tick); n * tick < this.from + this.span; n++) {
      const x = Math.round(this.x(n * tick));
      pen.fillStyle = colour("line");
      pen.fillRect(x, 2, 1, this.height);
      pen.fillStyle = colour("faint");
      const label = tick < 60 ? `${(n * tick).toFixed(digits)} s` : `${(n * tick) / 60} min`;
      if (x + 5 + pen.measureText(label).width < this.width) pen.fillText(label, x + 5, 8);
    }
  }

  drawSteps(pen, colour) {
    const gap = this.laneHeight > 8 ? 3 : this.laneHeight > 3 ? 1 : 0, height = this.laneHeight - gap;
    const box = (step) => {
      const x = this.x(step.start), width = this.x(step.start + step.seconds) - x;
      const y = Timeline.axisHeight + step.lane * this.laneHeight;
      return width < 2 ? [x - 1, y, 2, height] : [x, y, width - (width > 3 ? 1 : 0), height];
    };
    const bar = (step, name) => {
      const [x, y, width] = box(step);
      if (x > this.width || x + width < 0) return;
      pen.fillStyle = colour(name);
      if (width < 8) return pen.fillRect(x, y, width, height);
      pen.beginPath();
      pen.roundRect(x, y, width, height, Math.min(3, height / 4));
      pen.fill();
      if (width < 40 || height < 13) return;
      let label = step.name.split(/[/\\]/).pop().slice(0, 80);
      const room = width - 10 + Math.min(x, 0), needed = pen.measureText(label).width;
      if (needed > room) label = `${label.slice(0, Math.max(0, Math.floor((label.length * room) / needed) - 2))}…`;
      pen.fillStyle = colour("on-bar");
      pen.fillText(label, Math.max(x, 0) + 5, y + height / 2 + 0.5);
    };
    // What is brief, and then what matters most, is drawn last, so that no neighbour hides it.
    for (const step of this.longestFirst) bar(step, colourOf(step));
    for (const step of this.critical) bar(step, criticalColourOf(step));
    for (const step of this.report.steps) if (step.result === "failed") bar(step, "failed");
    if (this.chosen) {
      pen.strokeStyle = colour("text");
      pen.lineWidth = 2;
      pen.beginPath();
      pen.roundRect(...box(this.chosen), 3);
      pen.stroke();
    }
  }

  drawMemory(pen, colour) {
    pen.fillStyle = colour("card");
    pen.fillRect(0, this.memoryTop - 22, this.width, 20);
    pen.fillStyle = colour("faint");
    pen.fillText(this.peak ? `Memory: the running steps' peaks, added up (at most ${size(this.peak)})` : "Memory: none was measured in this build", 0, this.memoryTop - 11);
    if (!this.peak) return;
    // Each column of pixels shows its highest value, so no spike is lost.
    const columns = new Float64Array(this.width), { memory } = this.report;
    memory.forEach((sample, i) => {
      const last = Math.min(this.width - 1, Math.floor(this.x(memory[i + 1]?.at ?? this.whole)));
      for (let x = Math.max(0, Math.floor(this.x(sample.at))); x <= last; x++) columns[x] = Math.max(columns[x], sample.bytes);
    });
    const outline = new Path2D();
    outline.moveTo(-2, this.height + 2);
    columns.forEach((bytes, x) => outline.lineTo(x, this.height - 1 - (bytes / this.peak) * (Timeline.memoryHeight - 2)));
    outline.lineTo(this.width + 2, this.height + 2);
    pen.fillStyle = pen.strokeStyle = colour("compile");
    pen.lineWidth = 1.25;
    pen.stroke(outline);
    pen.globalAlpha = 0.18;
    pen.fill(outline);
  }
}
