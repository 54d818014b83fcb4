"""Records the casts beside this file: real shells on a PTY, given the keys that a person would type or paste.

Needs the shells on PATH, curl, sqlite3 and `pip install pyte`. Run it as `python3 record.py [NAME…]`.
"""

import codecs, fcntl, json, os, pathlib, pty, select, struct, sys, tempfile, termios, time

import pyte

COLS, ROWS = 48, 12
QUIET_SECONDS = 0.25
UP, LEFT, INTERRUPT = "\x1b[A", "\x1b[D", "\x03"
LONG = "echo one two three four five six seven eight nine ten eleven"

# The command, and the bashrc if it takes one.
SHELLS = {
    "ash": (["busybox", "ash"], ""),
    "bash": (["bash", "--rcfile", ".rc"], r"PS1='\w $ '; bind 'set enable-bracketed-paste off'"),
    "bash-debian": (["bash", "--rcfile", ".rc"], r"PS1='\[\e[1;32m\]dev@web-1\[\e[m\]:\[\e[1;34m\]\w\[\e[m\]$ '"),
    "dash": (["dash"], ""),
    "fish": (["fish", "-C", "function prompt_login; echo -n dev@web-1; end; function fish_title; end"], ""),
    "mksh": (["mksh"], ""),
    "zsh": (["zsh"], ""),
}


def session(terminal, name):
    """The outline's tests expect these commands."""
    terminal.paste("curl -s $URL\nrm -v a.db\necho done\n")
    terminal.paste("echo first \\\n  second\n")
    if name == "fish":
        terminal.paste("for n in 1 2\necho $n\nend\n")
    else:
        terminal.paste("cat <<EOF\n$ not run\n\nEOF\n")
        terminal.paste("for n in 1 2; do\n  echo $n\ndone\n")
    terminal.paste("cd logs\ncat ../reply\ncd ..\n")
    terminal.type(LONG, "\r")
    if name != "dash":
        terminal.type(UP, *[LEFT] * 22, "A", "B", "C", "\r")
        terminal.type("cat rep", "\t", "\r")
    terminal.type("rm -r logs", INTERRUPT)
    terminal.type("sleep 1", "\r", "echo ahead", "\r")
    terminal.wait(1.2)
    terminal.type("echo ", "x" * (COLS - terminal.screen.cursor.x - 5), "\r")
    terminal.type("sqlite3", "\r")
    terminal.type("select 6 *", "\r", "7;", "\r", ".quit", "\r")
    terminal.type("clear", "\r", "echo last", "\r")


class Terminal:
    def __init__(self, command, home):
        self.began, self.events = time.monotonic(), []
        self.decoder = codecs.getincrementaldecoder("utf-8")()
        self.screen = pyte.Screen(COLS, ROWS)
        # A shell may ask where the cursor is, and a terminal answers as if it were typed.
        self.screen.write_process_input = self.send
        self.stream = pyte.Stream(self.screen)
        self.pid, self.pty = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLS, 0, 0))
            os.chdir(home)
            names = {"HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8", "URL": f"file://{home}/reply"}
            os.execvpe(command[0], command, {"PATH": os.environ["PATH"], "HOST": "web-1", **names})
        self.wait(3)

    def note(self, code, data):
        self.events.append([round(time.monotonic() - self.began, 3), code, data])

    def send(self, keys):
        self.note("i", keys)
        os.write(self.pty, keys.encode())

    def wait(self, quiet):
        while select.select([self.pty], [], [], quiet)[0]:
            text = self.decoder.decode(os.read(self.pty, 65536))
            self.note("o", text)
            self.stream.feed(text)

    def type(self, *keys):
        for key in keys:
            self.send(key)
            self.wait(QUIET_SECONDS if key in "\r\t" + INTERRUPT else QUIET_SECONDS / 4)

    def paste(self, text):
        text = text.replace("\n", "\r")
        if 2004 << 5 in self.screen.mode:
            self.type(f"\x1b[200~{text[:-1]}\x1b[201~", "\r")
        else:
            self.send(text)
        self.wait(4 * QUIET_SECONDS)


for name in sys.argv[1:] or SHELLS:
    with tempfile.TemporaryDirectory() as home:
        command, bashrc = SHELLS[name]
        for file, text in {".rc": bashrc, "reply": '{"ok":true}', "a.db": ""}.items():
            pathlib.Path(home, file).write_text(text)
        os.mkdir(f"{home}/logs")
        terminal = Terminal(command, home)
        session(terminal, name)
        os.close(terminal.pty)
        os.waitpid(terminal.pid, 0)
    lines = [{"version": 2, "width": COLS, "height": ROWS}, *terminal.events]
    cast = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    pathlib.Path(__file__).with_name(f"{name}.cast").write_text(cast)
