for (const item of JSON.parse(document.getElementById("charts").textContent)) {
  Bokeh.embed.embed_item(item);
}
