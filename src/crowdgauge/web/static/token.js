// The token comes from the link that the server prints, or is asked for when it is needed.
import { html } from "./dom.js";

const IN_LINK = /#token=(\S+)/;
let asking = null;

export const storedToken = () => sessionStorage.getItem("token");

function store(token) {
  // A header can only hold bytes, so the token is sent as its UTF-8.
  sessionStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(token)));
}

function takeFromLink() {
  const token = location.hash.match(IN_LINK)?.[1];
  if (!token) return;
  store(token);
  history.replaceState(null, "", "#live");
}

// Resolves once the server has taken a token. Rejects if the user gives up.
export function askForToken() {
  asking ??= new Promise(showDialog).finally(() => (asking = null));
  return asking;
}

function showDialog(resolve, reject) {
  const input = html("input", { type: "password", autocomplete: "current-password", required: "" });
  const fault = html("p", { class: "error", role: "alert" });

  async function check(event) {
    event.preventDefault();
    const typed = input.value.trim();
    store(typed.match(IN_LINK)?.[1] ?? typed);
    const headers = { Authorization: `Bearer ${storedToken()}` };
    const answer = await fetch("v1/setup", { headers }).catch(() => null);
    if (answer?.ok) {
      resolve();
      return dialog.close();
    }
    fault.textContent = answer
      ? "That is not this server's token."
      : "The server cannot be reached.";
    if (answer) input.value = "";
    input.focus();
  }

  function giveUp() {
    dialog.remove();
    reject(Object.assign(new Error("This needs the server's token."), { status: 401 }));
  }

  const dialog = html(
    "dialog",
    { class: "form-dialog", onclose: giveUp },
    html(
      "form",
      { onsubmit: check },
      html("h2", {}, "This server needs its token"),
      html(
        "p",
        { class: "muted" },
        "Give the one that the server was started with, or paste the link that it printed then.",
      ),
      html("label", {}, "Token ", input),
      fault,
      html(
        "div",
        { class: "buttons" },
        html("button", { class: "primary" }, "Continue"),
        html("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

takeFromLink();
addEventListener("hashchange", takeFromLink);
