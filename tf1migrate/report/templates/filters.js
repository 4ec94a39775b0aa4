const filters = document.getElementById("filters");

function applyFilters() {
  const level = filters.level.value;
  const rule = filters.rule.value;
  let shown = 0;
  for (const finding of document.querySelectorAll(".finding")) {
    finding.hidden = !["", finding.dataset.level].includes(level) || !["", finding.dataset.rule].includes(rule);
    if (!finding.hidden) shown += 1;
  }
  for (const part of document.querySelectorAll(".file, .hunk")) {
    part.hidden = Boolean(level || rule) && !part.querySelector(".finding:not([hidden])");
  }
  filters.shown.value = `${shown} shown`;
}

filters.addEventListener("change", applyFilters);
applyFilters();

// A link to a file must reach it even when the filters hide it.
document.addEventListener("click", (event) => {
  const file = event.target.hash && document.getElementById(event.target.hash.slice(1));
  if (file && file.hidden) {
    filters.reset();
    applyFilters();
  }
});
