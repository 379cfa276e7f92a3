"""Plays the shell for `inquest run`. Usage: job.py CHECK"""
import os
import pathlib
import signal
import subprocess
import sys

PATIENCE_S = int(os.environ.get("PATIENCE_S", 180))

# It handles SIGTSTP as a pager does, and says which other signals it gets.
PAGER = """
import os, signal
def say(text): os.write(1, text.encode() + b"\\n")
def suspend():
    say("leaving")
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, lambda *_: None)
    say("back")
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for each in signal.SIGTSTP, signal.SIGUSR1, signal.SIGUSR2:
    signal.signal(each, lambda *_: None)
say(str(os.getpid()))
while True:
    number = os.read(reader, 1)[0]
    if number != signal.SIGTSTP:
        say(signal.Signals(number).name)
    else:
        suspend()
"""


class Job:
    def __init__(self, *prefix):
        self.process = subprocess.Popen(
            ["inquest", "run", "--", *prefix, sys.executable, "-c", PAGER], stdout=subprocess.PIPE,
            preexec_fn=self.become_job, text=True)
        self.pid = self.process.pid

    @staticmethod
    def become_job():
        os.setpgid(0, 0)
        for number in signal.SIGINT, signal.SIGTSTP:
            signal.signal(number, signal.SIG_DFL)

    def __enter__(self):
        self.pager = int(self.process.stdout.readline())
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)

    def says(self, text):
        line = self.process.stdout.readline().strip()
        assert line == text, line

    def goes_on(self):
        """Until run has had a turn on a CPU, another SIGTSTP would stop it at once."""
        while "State:\tS" not in pathlib.Path(f"/proc/{self.pid}/status").read_text():
            os.sched_yield()

    def stops_with(self, number):
        status = os.waitpid(self.pid, os.WUNTRACED)[1]
        assert os.WIFSTOPPED(status) and os.WSTOPSIG(status) == number, status


def suspend():
    for send in os.killpg, os.kill:
        with Job() as job:
            for _ in range(20):
                send(job.pid, signal.SIGTSTP)
                job.stops_with(signal.SIGTSTP)
                job.says("leaving")
                send(job.pid, signal.SIGCONT)
                job.says("back")
                job.goes_on()


def suspend_child():
    with Job("sh", "-c", '"$@"; true', "sh") as job:
        os.killpg(job.pid, signal.SIGTSTP)
        job.stops_with(signal.SIGTSTP)
        job.says("leaving")


def stop_command():
    with Job() as job:
        os.kill(job.pager, signal.SIGSTOP)
        job.stops_with(signal.SIGSTOP)
        os.kill(job.pager, signal.SIGCONT)
        os.kill(job.pid, signal.SIGUSR1)
        job.says("SIGUSR1")
        os.kill(job.pager, signal.SIGSTOP)
        job.stops_with(signal.SIGSTOP)
        os.kill(job.pager, signal.SIGKILL)
        assert job.process.wait() == 128 + signal.SIGKILL


def signal_group():
    """run is held back, so that a second copy could not merge with the first."""
    with Job() as job:
        os.kill(job.pid, signal.SIGSTOP)
        job.stops_with(signal.SIGSTOP)
        os.killpg(job.pid, signal.SIGUSR1)
        job.says("SIGUSR1")
        os.kill(job.pid, signal.SIGUSR2)
        os.kill(job.pid, signal.SIGCONT)
        job.says("SIGUSR2")
        os.kill(job.pid, signal.SIGUSR2)
        job.says("SIGUSR2")


def interrupt():
    with Job() as job:
        os.killpg(job.pid, signal.SIGINT)
        assert job.process.wait() == -signal.SIGINT, job.process.returncode


def give_up(*_):
    raise TimeoutError


signal.signal(signal.SIGALRM, give_up)
signal.alarm(PATIENCE_S)
globals()[sys.argv[1]]()
