// Only releases/ has an index. The link would lead nowhere in a mirror, or in a release that was copied elsewhere.
const indexLink = document.getElementById("index-link");
const [rootName, corpusName] = location.pathname.split("/").slice(-4);
const isInReleases = rootName === "releases" || rootName === ""; // The latter if releases/ is a web server's root.
if (!isInReleases || corpusName !== encodeURIComponent(indexLink.dataset.corpus)) {
  indexLink.replaceWith("The command lexmill releases shows which version is in use now.");
}
