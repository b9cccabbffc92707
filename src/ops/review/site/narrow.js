// Narrows the list by flag and mapper. The choice stands in the address, so that Back keeps it.
const form = document.getElementById("narrow");
const days = [...document.querySelectorAll(".day")].map((day) => [day, [...day.querySelectorAll("li")]]);

function narrow() {
  const flag = form.flag.value;
  const mapper = form.mapper.value.trim().toLowerCase();
  let shown = 0;
  let all = 0;
  for (const [day, rows] of days) {
    const before = shown;
    for (const row of rows) {
      const flags = row.dataset.flags;
      const hasFlag = flag === "" || (flag === "any" ? flags !== "" : flags.split(" ").includes(flag));
      row.hidden = !(hasFlag && row.dataset.mapper.toLowerCase().includes(mapper));
      shown += row.hidden ? 0 : 1;
    }
    day.hidden = shown === before;
    all += rows.length;
  }
  document.getElementById("shown").textContent =
    (shown === all ? all : `${shown} of ${all}`) + (all === 1 ? " changeset" : " changesets");
}

const saved = new URLSearchParams(location.hash.slice(1));
form.flag.value = saved.get("flag") ?? "";
form.mapper.value = saved.get("mapper") ?? "";
form.addEventListener("input", () => {
  history.replaceState(null, "", "#" + new URLSearchParams(new FormData(form)));
  narrow();
});
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
narrow();
