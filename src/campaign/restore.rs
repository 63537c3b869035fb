//! Puts a project back: from the journal, and then by searching its text.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;

use crate::{
    model::{Event, Observer, count, listed},
    project::{
        Edits, Owner, Project, Restored,
        recorded::{self, Recorded},
        residue::{Residue, Search},
    },
    runner::Home,
};

#[derive(Debug, Default)]
pub struct Undone {
    pub restored: Restored,
    pub residue: Residue,
    pub recorded: Recorded,
    /// The files that still hold delays, because they lie outside the folder that was asked for.
    pub elsewhere: Vec<String>,
}

impl Undone {
    pub fn notes(&self) -> Vec<String> {
        let lists = [
            (&self.restored.edited, "your edits were kept, and only the delays removed, in"),
            (
                &self.residue.cleaned,
                "our text was removed from what was built, copied or moved while the delays were in:",
            ),
            (
                &self.residue.tainted,
                "what was built or copied while the delays were in still holds our text; delete it, or build again before you publish:",
            ),
            (&self.recorded.staged, "the delays were staged in git; run `git add` again on"),
            (&self.elsewhere, "delays stay outside that folder, in"),
        ];
        let lists = lists.iter().filter(|(files, _)| !files.is_empty());
        let commits = self.recorded.commits.iter().map(|(commit, files)| {
            format!(
                "the delays were committed or stashed in {commit}; correct it before you push or apply it: {}",
                listed(files)
            )
        });
        let kept = self.restored.kept.iter().chain(&self.residue.kept).map(ToString::to_string);
        lists.map(|(files, text)| format!("{text} {}", listed(files))).chain(commits).chain(kept).collect()
    }
}

/// Undoes `edits`, and cleans or names what was made of them. `known` holds the user's own sources.
///
/// Without it, the restored files are not read again: the caller goes on to search them itself.
pub(super) fn undo(root: &Path, edits: &mut Edits, known: Option<&BTreeSet<String>>) -> Result<Undone> {
    let ours = edits.paths();
    let restored = edits.restore()?;
    let Some(since) = edits.take_start() else { return Ok(Undone { restored, ..Undone::default() }) };
    let search = Search {
        root,
        since,
        is_exempt: &|path| known.is_none() && ours.contains(path),
        is_source: &|path| ours.contains(path) || known.is_some_and(|known| known.contains(path)),
        everywhere: edits.owner() == Owner::Campaign,
    };
    Ok(Undone { restored, residue: search.clean()?, recorded: recorded::since(root, since), elsewhere: Vec::new() })
}

/// Undoes what `inject` did in `folder`. What a killed campaign left is undone in the whole project.
pub fn below(project: &Project, folder: &Path) -> Result<Undone> {
    let root = &project.root;
    let mut undone = Undone::default();
    if let Some(mut edits) = Edits::resume(root)? {
        let (inside, elsewhere): (BTreeSet<_>, _) =
            edits.paths().into_iter().partition(|path| folder == root || root.join(path).starts_with(folder));
        if edits.owner() == Owner::Inject && !elsewhere.is_empty() {
            let restored = edits.restore_only(&inside)?;
            return Ok(Undone { restored, elsewhere: elsewhere.into_iter().collect(), ..undone });
        }
        undone = undo(root, &mut edits, None)?;
    }
    Home::of(root).remove();
    Ok(undone)
}

/// Undoes what a killed campaign left and, if asked, an earlier `inject`.
pub(super) fn repair(project: &Project, injected_too: bool, observer: Observer) -> Result<()> {
    let Some(mut edits) =
        Edits::resume(&project.root)?.filter(|edits| injected_too || edits.owner() == Owner::Campaign)
    else {
        return Ok(());
    };
    let cause = if edits.owner() == Owner::Inject { "an earlier `inject`" } else { "a run that was killed" };
    let undone = undo(&project.root, &mut edits, None)?;
    observer(Event::Note(format!("removed the delays of {cause} from {}", count(undone.restored.files, "file"))));
    undone.notes().into_iter().for_each(|note| observer(Event::Note(note)));
    Ok(())
}
