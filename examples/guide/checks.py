"""Two checks on a model's answers."""

from jet_client import Jet, noul, weights


def grounded(jet: Jet, source: str, question: str, answer: str) -> float:
    """Return the probability that the source supports the answer."""
    state = {"source": source, "question": question, "answer": answer}
    asked = {"q": noul("Is the answer correct, going by the source?")}
    return weights(jet.decide({"state": state, "questions": asked})["answers"]["q"])["true"]


def better(jet: Jet, question: str, first: str, second: str) -> str:
    """Return the better of two answers, whichever is given first."""

    def merit(answer: str) -> float:
        state = {"question": question, "answer": answer}
        asked = {"q": noul("Does this answer the question?")}
        return weights(jet.decide({"state": state, "questions": asked})["answers"]["q"])["true"]

    return max(sorted([first, second]), key=merit)


if __name__ == "__main__":
    source, question = "The shop opens at nine and closes at six.", "When does the shop close?"
    with Jet() as jet:
        for answer in ("At six.", "At eight."):
            print(f"{grounded(jet, source, question, answer):.2f} {answer}")
        answers = "The shop is on Mill Street.", "It closes at six."
        print(better(jet, question, *answers), better(jet, question, *reversed(answers)))
