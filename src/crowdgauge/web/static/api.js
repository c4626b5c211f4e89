import { askForToken, storedToken } from "./token.js";

const BUSY_RETRIES = 30;

function unreached({ name }) {
  const isLate = name === "TimeoutError";
  throw new Error(isLate ? "The server did not answer in time." : "The server cannot be reached.");
}

// Its errors have the answer's `status` and `body`, unless the server could not be reached.
export async function request(path, { timeoutMs, headers, ...options } = {}) {
  for (let retries = 0; ;) {
    const token = storedToken();
    const allHeaders = { ...headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : options.signal;
    const response = await fetch(path, { ...options, headers: allHeaders, signal }).catch(
      unreached,
    );
    if (response.ok) return response;
    if (response.status === 401) {
      // The token may have been typed while this request was under way.
      if (token === storedToken()) await askForToken();
    } else if (response.status === 429 && retries++ < BUSY_RETRIES) await pause(1000);
    else {
      const body = await response.json().catch(() => ({}));
      const error = new Error(body.error ?? response.statusText);
      throw Object.assign(error, { status: response.status, body });
    }
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const getJson = async (path, options) => (await request(path, options)).json();

async function sendJson(method, path, content) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method, headers, body: JSON.stringify(content) });
  return response.status === 204 ? null : response.json();
}

export const putJson = (path, content) => sendJson("PUT", path, content);
export const postJson = (path, content) => sendJson("POST", path, content);
export const remove = (path) => request(path, { method: "DELETE" });
