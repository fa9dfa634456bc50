
// The failures come first, in the words of the terminal's summary.

const maxFailures = 200, maxSameError = 4;

function replayCommand(step) {
  if (!step?.replay) return "";
  const command = element("code", "", step.replay), button = element("button", "", "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(command);
    navigator.clipboard?.writeText(step.replay).then(() => { button.textContent = "Copied"; }, () => {});
  };
  return element("span", "replay", command, button);
}

// A failure's heading leads to its step's details.
function failureHeading(text, step) {
  const title = Object.assign(element(step ? "button" : "span", "what", text), { title: text });
  title.onclick = step && (() => { choose(step); byId("detail").scrollIntoView({ block: "nearest" }); });
  return title;
}

// The first line of a failure. Its terse parts serve where there is room for no
// other line, so they leave out folders.
function failureLead(heading, error, step, others = 0) {
  const terse = failureHeading(step ? step.name.split(/[/\\]/).pop() + (others ? ` and ${others} more` : "") : heading, step);
  const brief = Object.assign(element("span", "brief", (error || heading).replace(/^\S*[/\\](?=\S+:\d)/, "")), { title: error });
  terse.classList.add("terse");
  return element("div", "lead", failureHeading(heading, step), terse, brief, replayCommand(step));
}

function failureCard({ summary, error, steps: indexes }) {
  const [first, ...others] = indexes.map((i) => steps[i]);
  const [heading, ...lines] = summary.trimEnd().replace(/^saggar: /, "").split("\n");
  const card = element("article", "failure", failureLead(heading, error, first, others.length));
  for (const line of lines.map((line) => line.replace(/^ {2}/, ""))) {
    const [, label, text] = /^(cause|remedy|tried|since|strict|replay): +(.*)/.exec(line) ?? [];
    if (label === "replay" && text === first?.replay) continue;
    // The summary leaves out the middle of a very long line.
    const isError = error && line.startsWith(error.slice(0, 100));
    card.append(label ? element("p", "advice", element("b", "", label), element("span", "", text)) : element("p", isError ? "error" : "excerpt", line));
  }
  for (const step of others.slice(0, maxSameError - 1)) card.append(element("div", "lead same", failureHeading(step.ending, step), replayCommand(step)));
  return card;
}

function interruptionCard(step) {
  const last = step.output.trimEnd().split("\n").slice(-3).filter(Boolean);
  const heading = `${step.name} was interrupted after ${duration(step.seconds)}`;
  return tinted(element("article", "failure", failureLead(heading, "", step),
    element("p", "error command", step.command), ...last.map((line) => element("p", "excerpt", line))), "interrupted");
}

function showFailures() {
  const box = byId("failures"), list = byId("failure-list");
  const cards = [...report.failures.slice(0, maxFailures).map(failureCard), ...withResult("interrupted").slice(0, maxFailures).map(interruptionCard)];
  if (report.failures.length > maxFailures) cards.push(element("p", "empty", "The table of steps has the other failures."));
  if (!cards.length && report.exit_code && report.exit_code !== interruptedCode) {
    cards.push(element("p", "empty", `The build failed with exit code ${report.exit_code}. No step failed, and its record does not say why.`));
  }
  list.replaceChildren(...cards);
  box.hidden = !cards.length;

  // Less is said of each until all are on the first screen.
  const more = byId("more");
  const fit = () => {
    const fits = () => list.getBoundingClientRect().bottom + scrollY <= innerHeight;
    const open = more.ariaPressed === "true";
    for (list.className of ["", "short", "rows"]) if (fits()) break;
    more.hidden = !list.className;
    if (open) list.className = "";
  };
  more.onclick = () => {
    more.ariaPressed = more.ariaPressed !== "true";
    fit();
  };
  addEventListener("resize", fit);
  fit();
}

function showWarnings() {
  const lines = [...report.warnings, ...steps.flatMap((step) => step.warnings.map((warning) => `${step.name}: ${warning}`))];
  byId("warnings").hidden = !lines.length;
  byId("warning-list").textContent = lines.join("\n");
}
