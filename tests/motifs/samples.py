"""One made-up finding, written as each tool would write it.

The motif CAGGT lies in geneA at 10 to 15 on the plus strand, and in gene#B at 2 to 7 on the minus
strand, where the forward strand reads ACCTG.
"""

ROWS = [(0.1, 0.7, 0.1, 0.1), (1, 0, 0, 0), (0, 0, 1, 0), (0.2, 0, 0.8, 0), (0, 0.3, 0, 0.7)]
PLACES = [("geneA", 10, 15, "+"), ("gene#B", 2, 7, "-")]
RULE = "-" * 60

_MATRIX = "".join(" " + " ".join(f"{share:.6f}" for share in row) + "\n" for row in ROWS)
_BODY = f"letter-probability matrix: alength= 4 w= 5 nsites= 10 E= 2.5e-004\n{_MATRIX}"
_LETTERS = "".join(f'<letter id="{base}" symbol="{base}"/>' for base in "ACGT")
_ALPHABET = f'<alphabet name="DNA" like="dna">{_LETTERS}<letter id="R" symbol="R" equals="AG"/></alphabet>'
_POSITIONS = "".join('<pos A="{}" C="{}" G="{}" T="{}"/>\n'.format(*row) for row in ROWS)
_ARRAYS = "".join(
    "<alphabet_array>"
    + "".join(f'<value letter_id="{base}">{share}</value>' for base, share in zip("ACGT", row, strict=True))
    + "</alphabet_array>\n"
    for row in ROWS
)
_SITE = "<site>" + "".join(f'<letter_ref letter_id="{base}"/>' for base in "CAGGT") + "</site>"

MINIMAL = f"MEME version 4\n\nALPHABET= ACGT\n\nMOTIF CAGGT zld\n{_BODY}"

MEME_TEXT = f"""MEME - Motif discovery tool
MEME version 5.5.0
ALPHABET= ACGT

MOTIF CAGGT MEME-1\twidth =   5  sites =  2  llr = 12  E-value = 2.5e-004
{RULE}
\tMotif CAGGT MEME-1 sites sorted by position p-value
{RULE}
Sequence name   Strand  Start   P-value             Site
-------------   ------  ----- ---------            -----
geneA                +     11  1.00e-03      ttttt caggt aaaaa
gene#B               -      3  2.00e-03          . CAGGT TT
{RULE}

BL   MOTIF CAGGT width=5 seqs=2
{_BODY.replace("nsites= 10", "nsites= 2")}{RULE}
Stopped because requested number of motifs (1) found.
"""

MEME_XML = f"""<?xml version='1.0' encoding='UTF-8' standalone='yes'?>
<!DOCTYPE MEME[
<!ELEMENT MEME (training_set, motifs)>
<!ATTLIST MEME version CDATA #REQUIRED>
]>
<MEME version="5.5.0"><training_set>{_ALPHABET}
<sequence id="sequence_0" name="geneA"/><sequence id="sequence_1" name="gene#B"/></training_set>
<motifs><motif id="motif_1" name="CAGGT" alt="MEME-1" width="5" sites="2" e_value="2.5e-004">
<probabilities><alphabet_matrix>{_ARRAYS}</alphabet_matrix></probabilities>
<contributing_sites>
<contributing_site sequence_id="sequence_0" position="10" strand="plus" pvalue="1e-3">{_SITE}
</contributing_site>
<contributing_site sequence_id="sequence_1" position="2" strand="minus" pvalue="2e-3">{_SITE}
</contributing_site>
</contributing_sites></motif></motifs></MEME>
"""

STREME_TEXT = f"""STREME - Sensitive, Thorough, Rapid, Enriched Motif Elicitation
MEME version 5.5.0
ALPHABET= ACGT

MOTIF 1-CAGGT STREME-1
{_BODY}
Stopped because maximum number of motifs (1) reached.
"""

STREME_XML = f"""<STREME version="5.5.0"><model>{_ALPHABET}</model><motifs>
<motif id="1-CAGGT" alt="STREME-1" width="5" train_pos_count="9" test_pos_count="1" test_evalue="2.5e-004">
{_POSITIONS}</motif></motifs></STREME>
"""

DREME_TEXT = f"""# DREME 5.5.0
MEME version 5.5.0

ALPHABET "DNA" DNA-LIKE
A "Adenine" CC0000 ~ T "Thymine" 008000
C "Cytosine" 0000CC ~ G "Guanine" FFB300
END ALPHABET

MOTIF CAGGT DREME-1

#             Word    RC Word        Pos        Neg    P-value    E-value
# BEST       CAGGT      ACCTG         10          1   1.0e-008   2.5e-004

{_BODY}
# Stopping reason: E-value threshold exceeded
"""

DREME_XML = f"""<dreme version="5.5.0"><model>{_ALPHABET}</model><motifs>
<motif id="m01" alt="DREME-1" seq="CAGGT" length="5" nsites="10" evalue="2.5e-004">
{_POSITIONS}</motif></motifs></dreme>
"""

JASPAR = """>MA9999.1 zld
A [ 1 10  0  2  0 ]
C [ 7  0  0  0  3 ]
G [ 1  0 10  8  0 ]
T [ 1  0  0  0  7 ]
"""

MAST_TEXT = """MAST - Motif Alignment and Search Tool
\tDATABASE genes.fa (nucleotide)
\tMOTIFS meme.txt (nucleotide)
\tMOTIF ID    ALT ID WIDTH BEST POSSIBLE MATCH
\t----- ----- ------ ----- -------------------
\t    1 CAGGT MEME-1     5 CAGGT

SECTION II: MOTIF DIAGRAMS
SEQUENCE NAME   E-VALUE   MOTIF DIAGRAM
-------------   --------  -------------
geneA               0.01  10_
                          [+1]_9
gene#               0.02  2-[-1]-3

SECTION III: ANNOTATED SEQUENCES

geneA
  a description
  LENGTH = 24  COMBINED P-VALUE = 5.00e-03  E-VALUE =     0.01
  DIAGRAM: 10_[+1]_9

               [+
               1.
               CA
               ++
1    TTTTTTTTTTCA

     1]
     0e-03
     GGT
     +++
13   GGTAAAAAAAAA

gene#B

  LENGTH = 10  COMBINED P-VALUE = 1.00e-02  E-VALUE =     0.02
  DIAGRAM: 2-[-1]-3

       [-1]
       2.0e-03
       ACCTG
       +++++
1    AAACCTGAAA

CPU: localhost
"""

MAST_XML = f"""<mast version="5.5.0">{_ALPHABET}
<motif_dbs><motif_db source="meme.txt"><background A="0.4" C="0.1" G="0.1" T="0.4"/></motif_db></motif_dbs>
<motifs><motif db="0" id="CAGGT" alt="MEME-1" length="5" nsites="10" evalue="2.5e-004">
<pos A="-200" C="281" G="0" T="-200"/><pos A="132" C="-997" G="-997" T="-997"/>
<pos A="-997" C="-997" G="332" T="-997"/><pos A="-100" C="-997" G="300" T="-997"/>
<pos A="-997" C="158" G="-997" T="81"/></motif></motifs>
<sequences>
<sequence name="geneA"><seg start="9"><data>
TTCAG
GTAAA</data><hit pos="11" idx="0" rc="n" pvalue="1.0e-03"/></seg></sequence>
<sequence name="gene#B"><seg start="1"><data>AAACCTGAAA</data>
<hit pos="3" idx="0" rc="y" pvalue="2.0e-03"/></seg></sequence>
</sequences></mast>
"""

OLD_MAST_XML = """<mast version="4.9.0"><alphabet type="nucleotide"><letter symbol="A"/></alphabet>
<motifs><motif id="motif_1" num="1" name="1" width="5" best_f="CAGGT"/></motifs>
<sequences>
<sequence name="geneA"><seg start="11"><data>CAGGT</data>
<hit pos="11" motif="motif_1" strand="forward" pvalue="1.0e-03"/></seg></sequence>
<sequence name="gene#B"><seg start="1"><data>AAACCTGAAA</data>
<hit pos="3" motif="motif_1" strand="reverse" pvalue="2.0e-03"/></seg></sequence>
</sequences></mast>
"""

HIT_LIST = """# All non-overlapping hits in all sequences from "genes.fa".
# sequence_name (strand+/-)motif id alt_id hit_start hit_end score hit_p-value
geneA +1 CAGGT MEME-1 11 15  850.00 1.00e-03
gene#B -1 CAGGT MEME-1 3 7  850.00 2.00e-03
# mast -hit_list meme.txt genes.fa
"""

FIMO_FOOTER = "\n# FIMO (Find Individual Motif Occurrences): Version 5.5.0\n# fimo meme.txt genes.fa\n"
FIMO_HEADER = "motif_id motif_alt_id sequence_name start stop strand score p-value q-value matched_sequence\n"
_FIMO_ROWS = "CAGGT zld geneA 11 15 + 8.5 0.001 0.5 CAGGT\nCAGGT zld gene#B 3 7 - 8.5 0.002  caggt\n"
FIMO_HEADER, _FIMO_ROWS = FIMO_HEADER.replace(" ", "\t"), _FIMO_ROWS.replace(" ", "\t")
FIMO = FIMO_HEADER + _FIMO_ROWS + FIMO_FOOTER
FIMO_4_12 = "# " + FIMO_HEADER + _FIMO_ROWS
FIMO_4_9 = (
    "#pattern name\tsequence name\tstart\tstop\tstrand\tscore\tp-value\tq-value\tmatched sequence\n"
    + _FIMO_ROWS.replace("\tzld", "")
)

FIMO_GFF = (
    (
        "##gff-version 3\n"
        "geneA fimo nucleotide_motif 11 15 30 + . Name=CAGGT_geneA+;Alias=zld;pvalue=0.001;sequence=CAGGT;\n"
        "gene#B fimo nucleotide_motif 3 7 27 - . Name=CAGGT_gene#B-;Alias=zld;pvalue=0.002;sequence=CAGGT;\n"
    )
    .replace(" ", "\t")
    .replace("\t3\n", " 3\n")
)

PHYME = """#Motif 1: Score 12.5
#>MOTIF_1 5
# 0.1 1.0 0.0 0.2 0.0
# 0.7 0.0 0.0 0.0 0.3
# 0.1 0.0 1.0 0.8 0.0
# 0.1 0.0 0.0 0.0 0.7
#<
#Consensus: CAGGT
ttCAGGTaa\t>SPECIES_0_geneA.fa\tMOTIF_1\t10\t14\t0.98\t+\tAligned
ttCAGGTtt\t>SPECIES_0_gene#B.fa\tMOTIF_1\t6\t2\t0.91\t-\tNot Aligned
"""

WITH_MATRIX = {
    "MEME minimal": MINIMAL,
    "MEME text": MEME_TEXT,
    "MEME XML": MEME_XML,
    "STREME text": STREME_TEXT,
    "STREME XML": STREME_XML,
    "DREME text": DREME_TEXT,
    "DREME XML": DREME_XML,
    "JASPAR": JASPAR,
    "MAST XML": MAST_XML,
    "PhyME": PHYME,
}
WITH_SITES = {
    "MEME text": MEME_TEXT,
    "MEME XML": MEME_XML,
    "MAST text": MAST_TEXT,
    "MAST XML": MAST_XML,
    "MAST XML, version 4": OLD_MAST_XML,
    "MAST hit list": HIT_LIST,
    "MAST hit list, version 4": HIT_LIST.replace(" CAGGT MEME-1", ""),
    "FIMO": FIMO,
    "FIMO, version 4.12": FIMO_4_12,
    "FIMO, version 4.9": FIMO_4_9,
    "FIMO GFF": FIMO_GFF,
    "PhyME": PHYME,
}
EVERY = WITH_MATRIX | WITH_SITES
