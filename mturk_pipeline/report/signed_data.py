"""A question's votes as low or high, which is how the analyses of Hutt et al. take them."""

from dataclasses import dataclass

import numpy as np

from mturk_pipeline.consensus.signed_votes import SignedVotes
from mturk_pipeline.consensus.votes import ClassVotes, Floats, Ints, PairVotes, ScoreVotes
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData


@dataclass(frozen=True, slots=True, kw_only=True)
class SignedData:
    arrays: ClassVotes | ScoreVotes | PairVotes
    votes: SignedVotes
    items: tuple[str, ...]
    workers: tuple[str, ...]
    # Per item: its own index, or for a twin that of its original.
    original: Ints

    def reference(self) -> Floats:
        """Per vote: the sign that it should have, by the controls or else by the other workers."""
        known = self.votes.known()
        return np.where(np.isnan(known), self.votes.of_others(self.original), known)


def signed_data(data: QuestionData, *, fold_twins: bool = False) -> SignedData:
    """Twins are items of their own, unless their votes are to count for their originals."""
    results, question = data.results, data.question
    votes = question.counted(results.columns()) if fold_twins else data.counted(results.votes)
    if len(question.classes) > 2:
        raise NotEnoughData("Needs a low and a high side: two labels, scores or ranks.")
    if not len(votes) or not (signed := question.signed_votes(votes)):
        raise NotEnoughData("Needs votes. Collect some with run, or take some in with import.")
    index = {item: number for number, item in enumerate(votes.items)}
    original = np.arange(len(index))
    for twin in data.results.items:
        if twin.twin_of in index and twin.id in index:
            original[index[twin.id]] = index[twin.twin_of]
    return SignedData(
        arrays=signed[0],
        votes=signed[1],
        items=tuple(votes.items),
        workers=tuple(votes.workers),
        original=original,
    )
