// What the server's page and the labelling page share: calls to the server, elements, and colours.
const $ = id => document.getElementById(id);
const apiKey = new URLSearchParams(location.search).get("api_key")?.replaceAll(" ", "+");
const INK = "#0f172a";
let palette = [[56, 189, 248]];  // The server sends that of its drawings.

const colourOf = (number, opacity = 1) => `rgb(${palette[number % palette.length].join(" ")} / ${opacity})`;

/** Throws an error with the `status` of a refusal. */
async function send(path, body) {
  const answer = await fetch(path, { method: body ? "POST" : "GET", body, headers: apiKey ? { "X-API-Key": apiKey } : {} });
  if (!answer.ok) throw Object.assign(new Error((await answer.json()).error), { status: answer.status });
  return answer;
}

const call = async (path, body) => (await send(path, body)).json();

/** Children that are strings stay text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const swatch = colour => element("i", { className: "swatch", style: `background: ${colour}` });
const overlap = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
