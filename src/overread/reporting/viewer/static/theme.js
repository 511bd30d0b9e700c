// Inside Airflow a page takes Airflow's theme, which is a class on its root element. Elsewhere it takes the system's.
// This runs before the page is drawn, so that a dark page never starts white.
"use strict";
{
  // It is null in a frame of another origin, as it is with no frame.
  const host = window.frameElement?.ownerDocument.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => {
    const hosts = ["dark", "light"].find((name) => host?.classList.contains(name));
    document.documentElement.dataset.theme = hosts ?? (system.matches ? "dark" : "light");
    dispatchEvent(new Event("themechange"));
  };
  follow();
  system.addEventListener("change", follow);
  if (host) new MutationObserver(follow).observe(host, { attributeFilter: ["class"] });
}
