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
  document.body.classList.toggle("everything", Boolean(level || rule || filters.everything.checked));
  filters.shown.value = level || rule ? `${shown} shown` : "";
}

filters.addEventListener("change", applyFilters);
applyFilters();

// The mark beside a line's number opens the findings that are folded under it.
document.addEventListener("click", (event) => {
  let row = event.target.matches(".mark") && event.target.closest("tr").nextElementSibling;
  for (; row && row.matches(".finding"); row = row.nextElementSibling) row.classList.toggle("opened");
});

// A link to a file must reach it even when the filters hide it.
document.addEventListener("click", (event) => {
  const file = event.target.hash && document.getElementById(event.target.hash.slice(1));
  if (file && file.hidden) {
    filters.reset();
    applyFilters();
  }
});
