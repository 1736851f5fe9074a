"use strict";
const POLL_MS = 500, PATIENCE_MS = 3000, ANSWER_MS = 5000, STEP_LPM = 0.5;
const DONE = {
  pause_audio: "Pausing the sound.",
  probe_off: "Noted: the probe is off on purpose.",
  manual: "Holding your flow.",
  automatic: "Going back to automatic.",
};
const $ = (id) => document.getElementById(id);
const shown = new Map();
let expiry, answerExpiry, limits, wanted, alarm;

// The address's query holds the token, if there is one.
async function call(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path + location.search, { ...post, signal: AbortSignal.timeout(PATIENCE_MS) })
    .catch(() => { throw new Error("the page's server does not answer"); });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// Numbers are taken out of the page, not greyed: nobody can mistake what is not there.
function blank(state, why = "") {
  clearTimeout(expiry);
  for (const id of shown.keys()) $(id).replaceChildren();
  shown.clear();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.body.dataset.state = state;
  document.title = state === "lost" ? "No connection" : "Oxygen";
  $("why").textContent = why && `For your supplier: ${why}`;
}

function show(view, freshMs) {
  clearTimeout(expiry);
  expiry = setTimeout(() => blank("lost", "the readings have stopped coming"), freshMs);
  // Only what changed, or a screen reader would repeat the alarm twice a second.
  for (const [id, html] of Object.entries(view.parts)) {
    if (shown.get(id) !== html) $(id).innerHTML = html;
    shown.set(id, html);
  }
  if (view.alarm && view.alarm !== alarm) scrollTo(0, 0);
  alarm = view.alarm;
  limits = view.flow;
  $("pause").disabled = !view.alarm;
  $("pause").classList.toggle("main", view.sounding);
  $("automatic").hidden = !["manual", "probe_off", "standby"].includes(view.mode);
  document.body.dataset.state = "live";
  document.title = view.alarm ? "Oxygen alarm" : "Oxygen";
}

async function poll() {
  // By the wall clock, since the other one stops while a phone sleeps.
  const asked = Date.now();
  try {
    if (!document.hidden) {
      const view = await call("view");
      const freshMs = 1000 * view.fresh_s - Math.abs(Date.now() - asked);
      if (freshMs <= 0) throw new Error("the readings come too late");
      if (!document.hidden) show(view, freshMs);
    }
  } catch (error) {
    blank("lost", error.message);
  }
  setTimeout(poll, POLL_MS);
}

async function send(path, body, done) {
  const answer = await call(path, body).then(() => done, (error) => `That did not work: ${error.message}.`);
  $("answer").textContent = answer;
  clearTimeout(answerExpiry);
  answerExpiry = setTimeout(() => $("answer").replaceChildren(), ANSWER_MS);
}

function want(flow) {
  wanted = Math.min(Math.max(Math.round(flow / STEP_LPM) * STEP_LPM, limits.min), limits.max);
  $("wanted").value = Number.isInteger(wanted) ? wanted.toFixed(1) : wanted;
  $("less").disabled = wanted <= limits.min;
  $("more").disabled = wanted >= limits.max;
}

$("less").onclick = () => want((Math.ceil(wanted / STEP_LPM) - 1) * STEP_LPM);
$("more").onclick = () => want((Math.floor(wanted / STEP_LPM) + 1) * STEP_LPM);
document.addEventListener("click", (event) => {
  const { command, dialog, action } = event.target.closest("button")?.dataset ?? {};
  if (command) send("command", { command, flow: command === "manual" ? wanted : undefined }, DONE[command]);
  if (action) send(`demo/${action}`, {}, `${event.target.textContent}: done.`);
  if (dialog) {
    want(limits.now);
    $(dialog).showModal();
  }
});
// A phone that wakes must not show the numbers it fell asleep with.
document.addEventListener("visibilitychange", () => blank("connecting"));
poll();
