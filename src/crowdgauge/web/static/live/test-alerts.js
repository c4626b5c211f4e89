// Trying each way by which an alert reaches people.
import { postJson } from "../api.js";
import { html, show } from "../dom.js";
import { askToNotify, notificationState, notify, sound } from "./alarm.js";
import { openForm } from "./dialog.js";

const NO_NOTIFICATION = {
  denied: "The browser blocks them. Allow notifications in its settings for this page.",
  default: "The browser has not been allowed to show them.",
  null: "Browsers show them only on the server's own machine, or over https.",
};
const NO_TARGETS = "None was sent. Start the server with --notify to reach phones and chats.";

export function testAlerts() {
  const results = html("ul", { class: "results", role: "status" });
  const result = (way, outcome, hasFailed) =>
    html("li", { class: hasFailed ? "error" : null }, html("strong", {}, `${way}: `), outcome);

  async function send() {
    sound("limit");
    const isShown = notify("test", "Test from crowdgauge", "Crowd alerts will look like this.");
    const cause = NO_NOTIFICATION[notificationState()] ?? "This browser shows none from a page.";
    show(
      results,
      result("Sound", "Played. If you heard nothing, check the volume."),
      result("Browser notification", isShown ? "Shown." : cause, !isShown),
    );
    const trials = await postJson("v1/setup/test-message");
    if (!trials.length) results.append(result("Messages", NO_TARGETS));
    for (const { target, error } of trials) {
      results.append(result(target, error ? `Not sent: ${error}` : "Sent.", error));
    }
    return false;
  }

  askToNotify();
  const about =
    "This plays the alarm here, and sends a test to each person or chat that gets alerts.";
  openForm({
    key: "test",
    title: "Test alerts",
    content: [html("p", {}, about), results],
    actions: [["Send a test", send]],
    closeText: "Close",
  });
}
