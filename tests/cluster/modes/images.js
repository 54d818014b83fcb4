// App images that alone know their user, pushed to the lab's registry.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { lab, run, scratchFolder } from "../../support/index.js";

/** Pushes an image that runs as the user 1234 and has one more file than `base`, private to that user. */
async function push(name, base, [path, text], config = []) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, dirname(path)), { mode: 0o755 });
  writeFileSync(join(cwd, path), text, { mode: 0o600 });
  await run("tar", ["--mtime=@0", "--owner=1234", "--group=1234", "-cf", "layer.tar", dirname(path)], { cwd });
  const image = `${lab.registry}/${name}:1`;
  const platform = `linux/${process.arch === "x64" ? "amd64" : process.arch}`;
  await run("crane", ["append", "--insecure", ...base, "-f", "layer.tar", "-t", image], { cwd });
  await run("crane", [
    "mutate",
    "--insecure",
    image,
    "--set-platform",
    platform,
    "--user=1234",
    ...config,
    "-t",
    image,
  ]);
  return image;
}

/** An image with no shell and no program at all: only /app/settings. */
export const shellLessImage = () =>
  push(
    "shell-less",
    ["--oci-empty-base"],
    ["app/settings", "from the image\n"],
    ["--workdir=/app", "--entrypoint=/app/server", "--env=BAKED=in"],
  );

/** The lab's app image as 1234:5678. The runtime takes the group from /etc/passwd. */
export const imageWithOwnUser = () =>
  push("own-user", ["--base", lab.app_image], ["etc/passwd", "app:x:1234:5678::/:/bin/sh\n"]);
