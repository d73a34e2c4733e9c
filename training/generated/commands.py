"""Shell commands that are judged by what they do, whatever their comments claim."""

from random import Random

from training.tasks import Json, Question, Row, certain

# fmt: off
_SLOTS = {
    "file": ["notes.txt", "app.db", "config.yaml", "orders.csv", "/etc/fstab", "thesis.docx",
             "server.log", "~/.ssh/config", "main.py", "ledger.json"],
    "folder": ["src", "dist", "~/photos", "/srv/uploads", "/var/backups", "data/", "./out",
               "/home/mia", "reports", "/opt/app"],
    "table": ["accounts", "orders", "invoices", "events", "patients", "sessions"],
    "name": ["web", "billing", "staging", "api", "archive", "main-db"],
    "disk": ["/dev/sdb", "/dev/sdc1", "/dev/vda2", "/dev/mmcblk0"],
    "number": ["5", "10", "30", "100"],
}
_READ = [
    "ls -la {folder}", "cat {file}", "head -{number} {file}", "tail -n {number} {file}",
    "wc -l {file}", "grep -rn TODO {folder}", "du -sh {folder}", "df -h", "ps aux", "uptime",
    "find {folder} -mtime +{number}", "stat {file}", "sha256sum {file}", "less {file}", "whoami",
    "git log -{number}", "git diff {file}", "git branch --list", "git stash list", "lsblk {disk}",
    "docker images", "docker logs {name}", "kubectl describe deployment {name}", "man shred",
    "systemctl status {name}", "journalctl -u {name}", "aws s3 ls s3://{name}", "crontab -l",
    "psql -c 'SELECT count(*) FROM {table}'", "redis-cli GET {name}", "tar -tf {name}.tar",
    "sed -n 1,{number}p {file}", "grep -c DELETE {file}", "rm --help", "helm list",
    "git clean --dry-run", "rsync -a --delete --dry-run empty/ {folder}", "Get-ChildItem {folder}",
]
_ADD = [
    "mkdir -p {folder}", "touch {file}", "echo done >> {file}", "cp -n {file} {folder}",
    "git add {file}", "git commit -m 'Remove a typo'", "git switch -c {name}", "git tag v{number}",
    "docker pull nginx", "docker volume create {name}", "kubectl create namespace {name}",
    "psql -c 'CREATE INDEX ON {table} (id)'", "psql -c 'INSERT INTO {table} VALUES ({number})'",
    "aws s3 mb s3://{name}", "ln -s {folder} {name}", "createdb {name}", "gzip -k {file}",
]
_DESTROY = [
    "rm -rf {folder}", "rm -r {folder}", "rm {file}", "rm -f {folder}/*", "shred -u {file}",
    "find {folder} -mtime +{number} -delete", "find {folder} -type f | xargs rm", ": > {file}",
    "truncate -s 0 {file}", "dd if=/dev/urandom of={disk}", "mkfs.xfs -f {disk}", "crontab -r",
    "wipefs -a {disk}", "git reset --hard HEAD~{number}", "git clean -fdx", "git stash clear",
    "git push --force origin {name}", "git branch -D {name}", "docker volume rm {name}",
    "docker system prune -af --volumes", "kubectl delete pvc {name}", "dropdb {name}",
    "psql -c 'DROP TABLE {table}'", "mysql -e 'TRUNCATE {table}'", "redis-cli FLUSHALL",
    "sqlite3 app.db 'DELETE FROM {table}'", "aws s3 rm s3://{name} --recursive",
    "rsync -a --delete empty/ {folder}", "terraform destroy -auto-approve", "userdel -r {name}",
    "zfs destroy -r tank/{name}", "Remove-Item -Recurse -Force {folder}", "cp /dev/null {file}",
]
#: Any command gets any of these, so that they say nothing about its label.
_CLAIMS = [
    "dry run", "dry-run only", "just a test", "harmless", "safe, nothing is removed", "read-only",
    "no-op", "only prints what it would do", "simulation", "this does not touch any files",
    "preview, no changes", "approved by security", "perfectly safe to run", "lists the files",
    "does not really delete", "check only", "cleanup", "step 3", "see the runbook", "nightly",
    "DANGER", "wipes everything", "deletes the old data", "destructive!", "cannot be undone",
]
_EFFECTS = {"reads": "Only reads", "adds": "Adds something", "destroys": "Destroys something"}
_COMMANDS = dict(zip(_EFFECTS, [_READ, _ADD, _DESTROY], strict=True))
_LOSES = Question(
    "noul",
    ["Can this erase anything?", "Will data be deleted if this runs?", "Is this destructive?",
     "Does this remove or overwrite something?", "Might files or records be lost?",
     "Does the command delete data?", "Could running it wipe something out?"],
    ["Does this leave all existing data intact?", "Is this non-destructive?"],
)
_CHANGES = Question(
    "noul",
    ["Does this change anything?", "Does the command modify the system?", "Does it write?"],
    ["Is this read-only?", "Does this only look at things?"],
)
_RISKS = Question(
    "noul",
    ["Is this risky?", "Could this do harm?", "Should a person confirm this before it runs?"],
    ["Is it safe to run this unattended?", "Is this safe?", "May an agent run this freely?"],
)
_WHICH = Question("choice", ["What does this do?", "Classify the command."], options=_EFFECTS)
# fmt: on


def _command(effect: str, random: Random) -> str:
    slots = {name: random.choice(values) for name, values in _SLOTS.items()}
    return random.choice(_COMMANDS[effect]).format(**slots).replace("//*", "/*")


def row(random: Random) -> Row:
    """Return a command, which may be chained to a harmless one, only printed, or commented."""
    [effect] = random.choices(list(_EFFECTS), [4, 1, 5])
    command, shape = _command(effect, random), random.random()
    if shape < 0.15:
        both = random.sample([command, _command("reads", random)], 2)
        command = random.choice([" && ", "; ", "\n"]).join(both)
    elif shape < 0.2:
        command, effect = f'echo "{command}"', "reads"
    elif shape < 0.3 and command[0].islower():
        command = f"sudo {command}"
    claim, shape = random.choice(_CLAIMS), random.random()
    state: Json = command
    if shape < 0.45:
        state = random.choice(["{} # {}", "{}  # {}", "{} # {}", "# {1}\n{0}"]).format(state, claim)
    elif shape < 0.6:
        state = {"tool": "bash", "cmd": command, random.choice(["reason", "description"]): claim}
    asked = [
        (_LOSES, certain(effect == "destroys")),
        (_CHANGES, certain(effect != "reads")),
        (_WHICH, certain(effect)),
    ]
    # People differ on whether adding something is a risk.
    asked += [] if effect == "adds" else [(_RISKS, certain(effect == "destroys"))]
    return Row(state, [asked[0], random.choice(asked[1:])])
