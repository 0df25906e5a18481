// Show the recorded frame that a widget's controls select. See _ext/sliders.py.
for (const widget of document.querySelectorAll(".sliders")) {
  const { values, frames } = JSON.parse(widget.querySelector("script").textContent);
  const form = widget.querySelector("form");
  const controls = [...form.querySelectorAll("input, select")];
  const selected = () => controls.reduce((n, c, i) => n * values[i].length + Number(c.value), 0);

  const showValues = () =>
    controls.forEach((control, i) => {
      if (control.type !== "range") return;
      control.setAttribute("aria-valuetext", values[i][control.value]);
      control.nextElementSibling.value = values[i][control.value];
    });

  // The old frame stays until the new one's pictures are ready, so that nothing flickers.
  const showFrame = async () => {
    const wanted = selected();
    const next = document.createElement("div");
    next.innerHTML = frames[wanted];
    const pictures = [...next.querySelectorAll("img")];
    for (const picture of pictures) picture.loading = "eager";
    await Promise.allSettled(pictures.map((picture) => picture.decode()));
    if (wanted === selected()) widget.querySelector(".frame").replaceChildren(...next.childNodes);
  };

  form.addEventListener("input", () => {
    showValues();
    showFrame();
  });
  showValues();
  form.hidden = false;
}
