"""The works that a methods paragraph may cite. Those that it mentions are listed."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    mention: str  # a pattern for it in the paragraph
    authors: str  # joined by semicolons
    year: str
    title: str
    journal: str = ""
    volume: str = ""
    pages: str = ""
    doi: str = ""

    def __str__(self) -> str:
        *others, last = self.authors.split("; ")
        authors = ", ".join([*others, "& " * bool(others) + last])
        where = ", ".join(filter(None, [self.journal, self.volume, self.pages]))
        return (
            f"{authors} ({self.year or 'n.d.'}). {self.title}."
            + f" {where}." * bool(where)
            + f" doi:{self.doi}" * bool(self.doi)
        )

    def bibtex(self) -> str:
        fields = {
            "author": self.authors.replace("; ", " and "),
            "title": f"{{{self.title}}}",
            "year": self.year,
            "journal": self.journal,
            "volume": self.volume,
            "pages": self.pages.replace("–", "--"),
            "doi": self.doi,
        }
        key = re.sub(r"\W", "", self.authors.partition(",")[0]).lower() + self.year
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{'article' if self.journal else 'misc'}{{{key},\n{lines}}}\n"


WORKS = (
    Work(
        "Abril-Pla et al., 2023",
        "Abril-Pla, O.; Andreani, V.; Carroll, C.; Dong, L.; Fonnesbeck, C. J.; Kochurov, M.; "
        "Kumar, R.; Lao, J.; Luhmann, C. C.; Martin, O. A.; Osthege, M.; Vieira, R.; Wiecki, T.; "
        "Zinkov, R.",
        "2023",
        "PyMC: A modern, and comprehensive probabilistic programming framework in Python",
        "PeerJ Computer Science", "9", "e1516", "10.7717/peerj-cs.1516",
    ),
    Work(
        "Cabezas et al., 2024",
        "Cabezas, A.; Corenflos, A.; Lao, J.; Louf, R.",
        "2024",
        "BlackJAX: Composable Bayesian inference in JAX",
        "arXiv", "2402.10797",
    ),
    Work(
        "Fagin et al., 2006",
        "Fagin, R.; Kumar, R.; Mahdian, M.; Sivakumar, D.; Vee, E.",
        "2006",
        "Comparing partial rankings",
        "SIAM Journal on Discrete Mathematics", "20", "628–648", "10.1137/05063088X",
    ),
    Work(
        r"Gershman \(?2018",
        "Gershman, S. J.",
        "2018",
        "Deconstructing the human algorithms for exploration",
        "Cognition", "173", "34–42",
    ),
    Work(
        "Guan, Stokes",
        "Guan, M.; Stokes, R.; Vandekerckhove, J.; Lee, M. D.",
        "2020",
        "A cognitive modeling analysis of risk in sequential choice tasks",
        "Judgment and Decision Making", "15", "823–850", "10.1017/s1930297500007956",
    ),
    Work(
        "Lee, Gluck (and|&) Walsh",
        "Lee, M. D.; Gluck, K. A.; Walsh, M. M.",
        "2019",
        "Understanding the complexity of simple decisions: Modeling multiple behaviors and "
        "switching strategies",
        "Decision", "6", "335–368",
    ),
    Work(
        r"Lee et al. \(2011",
        "Lee, M. D.; Zhang, S.; Munro, M.; Steyvers, M.",
        "2011",
        "Psychological models of human and optimal performance in bandit problems",
        "Cognitive Systems Research", "12", "164–174",
    ),
    Work(
        "Martin et al., 2026",
        "Martin, O. A.; Abril-Pla, O.; Deklerk, J.; Axen, S. D.; Carroll, C.; Hartikainen, A.; "
        "Vehtari, A.",
        "2026",
        "ArviZ: a modular and flexible library for exploratory analysis of Bayesian models",
        "Journal of Open Source Software", "11", "9889", "10.21105/joss.09889",
    ),
    Work(
        "Mistry, Lee and Newell",
        "Mistry, P. K.; Lee, M. D.; Newell, B. R.",
        "",
        "An empirical evaluation of models for how people learn cue search orders",
    ),
    Work(
        "Modi et al., 2024",
        "Modi, C.; Barnett, A.; Carpenter, B.",
        "2024",
        "Delayed rejection Hamiltonian Monte Carlo for sampling multiscale distributions",
        "Bayesian Analysis", "19", "815–842", "10.1214/23-BA1360",
    ),
    Work(
        "Newell & Shanks",
        "Newell, B. R.; Shanks, D. R.",
        "2003",
        "Take the best or look at the rest? Factors influencing “one-reason” decision making",
        "Journal of Experimental Psychology: Learning, Memory, and Cognition", "29", "53–65",
        "10.1037/0278-7393.29.1.53",
    ),
    Work(
        "Palminteri, Lefebvre",
        "Palminteri, S.; Lefebvre, G.; Kilford, E. J.; Blakemore, S. J.",
        "2017",
        "Confirmation bias in human reinforcement learning: Evidence from counterfactual feedback "
        "processing",
        "PLoS Computational Biology", "13", "e1005684",
    ),
    Work(
        "Rigoux et al., 2014",
        "Rigoux, L.; Stephan, K. E.; Friston, K. J.; Daunizeau, J.",
        "2014",
        "Bayesian model selection for group studies – revisited",
        "NeuroImage", "84", "971–985",
    ),
    Work(
        "Speekenbrink & Konstantinidis",
        "Speekenbrink, M.; Konstantinidis, E.",
        "2015",
        "Uncertainty and exploration in a restless bandit problem",
        "Topics in Cognitive Science", "7", "351–367", "10.1111/tops.12145",
    ),
    Work(
        "Stephan et al., 2009",
        "Stephan, K. E.; Penny, W. D.; Daunizeau, J.; Moran, R. J.; Friston, K. J.",
        "2009",
        "Bayesian model selection for group studies",
        "NeuroImage", "46", "1004–1017",
    ),
)  # fmt: skip


def cited_in(text: str) -> list[Work]:
    return [work for work in WORKS if re.search(work.mention, text)]
