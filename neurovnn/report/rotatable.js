// Draws the rotatable cortex from the JSON that _rotatable.py prepares.
(() => {
  const data = JSON.parse(document.getElementById("cortex-data").textContent);
  const [view, map, side] = ["cortex", "cortex-map", "cortex-side"].map((id) =>
    document.getElementById(id),
  );
  if (!document.createElement("canvas").getContext("webgl")) {
    view.textContent = "The rotatable map needs WebGL, which this browser has turned off.";
    view.style.height = "auto";
    return;
  }
  const last = data.colours.length - 1;
  const colour = (value) =>
    value === null ? "#8c8c8c" : data.colours[Math.round((last * (value / data.limit + 1)) / 2)];
  const years = (value) => (value === null ? "no value" : `${value.toFixed(1)} years`);
  const hemisphere = (mesh, at) => {
    const values = data.maps[map.selectedIndex];
    const labels = data.labels[at];
    return {
      ...mesh,
      type: "mesh3d",
      visible: side.value === "both" || side.value === String(at),
      vertexcolor: labels.map((label) => (label < 0 ? "#d1d1d1" : colour(values[label]))),
      text: labels.map((label) =>
        label < 0 ? "medial wall" : `${data.regions[label]}: ${years(values[label])}`,
      ),
      hoverinfo: "text",
      lighting: { ambient: 0.7, diffuse: 0.35, specular: 0, fresnel: 0 },
      lightposition: { x: 0, y: 0, z: -1e5 },
    };
  };
  const colourBar = {
    type: "scatter3d",
    x: [null],
    y: [null],
    z: [null],
    hoverinfo: "skip",
    marker: {
      color: [0],
      cmin: -data.limit,
      cmax: data.limit,
      colorscale: data.colours.map((hex, at) => [at / last, hex]),
      colorbar: { title: { text: "Years" }, len: 0.6, thickness: 12 },
    },
  };
  const hidden = () => ({ visible: false, showspikes: false });
  const draw = () =>
    Plotly.react(
      view,
      [...data.hemispheres.map(hemisphere), colourBar],
      {
        margin: { l: 0, r: 0, t: 0, b: 0 },
        showlegend: false,
        uirevision: "keep the camera",
        scene: {
          xaxis: hidden(),
          yaxis: hidden(),
          zaxis: hidden(),
          aspectmode: "data",
          camera: { eye: { x: -1.55, y: 0.25, z: 0.3 } },
        },
      },
      { displayModeBar: false, responsive: true, scrollZoom: false },
    );
  map.addEventListener("change", draw);
  side.addEventListener("change", draw);
  draw().then(() => view.classList.add("drawn"));
})();
