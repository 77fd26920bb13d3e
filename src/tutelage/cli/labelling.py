"""Commands that open the labelling page."""

import threading
import urllib.parse
import webbrowser
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.guessing import Guesses, Hidden
from tutelage.cli.reading import reads
from tutelage.cli.terminal import terminal
from tutelage.errors import counted
from tutelage.machine import shell_word

NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the link.")]
Goals = Annotated[
    list[str] | None,
    Option(
        metavar="SPEC",
        help="Ask until this is shown: accuracy=0.95, precision=0.95 or recall:LABEL=0.95. "
        "With several questions, put QUESTION. in front. Repeatable.",
    ),
]


@reads("source")
def label(
    source: Annotated[Path, Argument(metavar="FILE|PROJECT", help="The texts, or a project to go on with.")],
    labels: options.Labels = None,
    question: options.Questions = None,
    codebook: options.Codebook = None,
    text: options.Text = None,
    id: options.Id = None,
    target: options.Targets = None,
    goal: Goals = None,
    encoder: options.Encoder = None,
    guess: Guesses = None,
    hide: Hidden = None,
    strategy: Annotated[str, Option(metavar="NAME", help=options.STRATEGIES)] = "auto",
    slow: Annotated[bool, Option(help="Train the slow model in the background as answers accumulate.")] = True,
    port: options.Port = None,
    host: options.Host = "127.0.0.1",
    no_browser: NoBrowser = False,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="The address at which a reverse proxy offers the page.")
    ] = None,
) -> None:
    """Label texts in the browser. The same command resumes."""
    from tutelage.data.codebook import read_codebook
    from tutelage.data.formats import File
    from tutelage.live.session import Session
    from tutelage.project.creating import Options
    from tutelage.project.opening import open_for_labelling, project_folder
    from tutelage.project.status import counts
    from tutelage.questions import declare
    from tutelage.store.database import FILE_NAME
    from tutelage.web import server
    from tutelage.web.labelling.app import create_app

    reading = Options(
        text,
        id,
        declare(labels, question or ()),
        target or [],
        encoder,
        guess=guess,
        hide=hide,
        codebook=read_codebook(codebook),
    )
    token, public_url = server.choose_token(), public_url and server.check_public_url(public_url)
    folder = project_folder(Path(source))
    with ExitStack() as stack:
        with terminal.holding():
            # The lock and the port come first, so that a refusal of either leaves everything as it was.
            if resuming := (folder / FILE_NAME).exists():
                stack.enter_context(server.sole_server(folder))
            listener = stack.enter_context(server.listen(port, host))
            project = open_for_labelling(cast(File, source), reading, strategy, terminal, goal or ())
            stack.enter_context(project)
            if not resuming:
                stack.enter_context(server.sole_server(folder))
        state, loopback = counts(project.store), server.is_loopback(host)
        if not loopback:
            terminal.warn("Other machines can reach this server, and traffic is not encrypted. Mind the network.")
        address = public_url or server.address(listener, server.HOST if host == "0.0.0.0" else host)
        link = f"{address}/#token={urllib.parse.quote(token, safe='')}"
        terminal.note(f"{folder}: {counted(state['texts'], 'text')}, {state['answered']:,} answered.")
        terminal.note(f"\n  Label at {link}\n\nEach answer is saved as you give it. Press Ctrl+C to stop.")
        server.share_the_machine()
        session = stack.enter_context(closing(Session(project, strategy, terminal, slow=slow)))
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        session.address = public_url or (None if loopback else server.address(listener, host))
        server.serve(create_app(session, token, loopback=loopback, public_url=public_url), listener)
        answered = counts(project.store)["answered"]
    terminal.close()
    quoted = shell_word(folder)
    terminal.note(
        f"\nStopped with {counted(answered, 'text')} answered. From here:\n"
        f"  tutelage label {quoted}\n"
        f"  tutelage export {quoted} -o labelled.csv --predictions\n"
        f"  tutelage train {quoted} -o model"
    )


def example(
    encoder: options.Encoder = None,
    port: options.Port = None,
    no_browser: NoBrowser = False,
    no_labels: Annotated[bool, Option("--no-labels", help="Begin by finding the labels yourself.")] = False,
) -> None:
    """Try the page on 300 made-up support messages. Writes support-example.csv here."""
    from tutelage.data.formats import read_table, write_table
    from tutelage.project.opening import project_folder

    file = Path("support-example.csv")
    if not file.exists():
        table = read_table(Path(__file__).parents[1] / "example" / "support.csv")
        write_table(file, [column for column in table.columns if column != "topic"], table.rows)
    labels = None if no_labels or project_folder(file).exists() else "billing,bug,account,feature,other"
    label(source=file, labels=labels, encoder=encoder, port=port, no_browser=no_browser)
