"""The command `install-gensim`."""

import sys

from edgewise.cli import output


def install_gensim() -> None:
    """Build and install gensim, which key2vec and voprec's doc2vec and skipgram options require."""
    from edgewise.client.progress import show_progress
    from edgewise.config.settings import load_settings
    from edgewise.runtime import gensim_installer

    if gensim_installer.can_import_gensim():
        print("gensim is already installed.")
        return
    logged_stages = set()
    with show_progress() as update_bar:

        def report_progress(stage: str, fraction: float) -> None:
            update_bar(stage, fraction)
            if not sys.stderr.isatty() and stage not in logged_stages:
                logged_stages.add(stage)
                output.print_note(stage)

        gensim_installer.install_gensim(load_settings().cache, report_progress)
    print("gensim is installed. Running workers use it from their next job.")
