# When a run's marker lands: QC and then alignment for each sample in its sheet, and one summary of them all.
rules:
  - name: sequencing
    match: "runs/{run:*}/CopyComplete.txt"
    job:
      each: {rows: "gs://chute-inbox/runs/{{match.run}}/SampleSheet.csv", key: Sample_ID}
      # Every step inherits these. The summary has no item, so it gets no `project`.
      image: docker.io/library/python:3.13-slim
      labels: {run: "{{match.run}}", project: "{{item.Sample_Project}}"}
      steps:
        qc:
          inputs: {READS: "gs://chute-inbox/runs/{{match.run}}/{{item.Sample_ID}}.fastq"}
          outputs:
            KEPT: "gs://chute-results/{{match.run}}/qc/{{item.Sample_ID}}.fastq.gz"
            RESULT: "gs://chute-results/{{match.run}}/qc/{{item.Sample_ID}}.json"
          # Keeps the reads whose mean quality is at least 20.
          script: |
            awk 'BEGIN {for (i = 33; i < 127; i++) phred[sprintf("%c", i)] = i - 33}
                 {
                   name = $0; reads++
                   if (name !~ /^@/ || (getline bases) < 1 || (getline) < 1 || (getline) < 1 || length($0) != length(bases)) {
                     print "read " reads " is cut short, or is not FASTQ" > "/dev/stderr"; exit 1
                   }
                   sum = 0
                   for (i = 1; i <= length($0); i++) sum += phred[substr($0, i, 1)]
                   if (sum >= 20 * length($0)) {kept++; print name "\n" bases "\n+\n" $0}
                 }
                 END {printf "{\"reads\": %d, \"kept\": %d}\n", reads, kept > ENVIRON["RESULT"]}' "$READS" | gzip > "$KEPT"

        align:
          needs: [qc]
          inputs:
            READS: "gs://chute-results/{{match.run}}/qc/{{item.Sample_ID}}.fastq.gz"
            REFERENCE: gs://chute-inbox/reference/reference.fa
          outputs:
            HITS: "gs://chute-results/{{match.run}}/aligned/{{item.Sample_ID}}.tsv"
            RESULT: "gs://chute-results/{{match.run}}/aligned/{{item.Sample_ID}}.json"
          # Places each read where it differs least from either strand, if that is by two bases at most.
          script: |
            #!/usr/bin/env python3
            import gzip
            import json
            import os
            from pathlib import Path

            reference = "".join(Path(os.environ["REFERENCE"]).read_text().splitlines()[1:])
            lines = gzip.decompress(Path(os.environ["READS"]).read_bytes()).decode().splitlines()
            hits: list[str] = []
            for name, read in zip(lines[0::4], lines[1::4]):
                strands = {"+": read, "-": read[::-1].translate(str.maketrans("ACGT", "TGCA"))}
                mismatches, start, strand = min(
                    (sum(a != b for a, b in zip(bases, reference[start:])), start, strand)
                    for strand, bases in strands.items()
                    for start in range(len(reference) - len(read) + 1)
                )
                if mismatches <= 2:
                    hits.append(f"{name[1:]}\t{start + 1}\t{strand}\t{mismatches}\n")
            Path(os.environ["HITS"]).write_text("".join(hits))
            Path(os.environ["RESULT"]).write_text(json.dumps({"aligned": len(hits)}))

        summary:
          needs: [qc, align]
          once: true
          outputs: {SUMMARY: "gs://chute-results/{{match.run}}/summary.csv"}
          script: |
            #!/usr/bin/env python3
            import csv
            import json
            import os
            from pathlib import Path

            with open(os.environ["SUMMARY"], "w") as file:
                summary = csv.writer(file, lineterminator="\n")
                summary.writerow(["sample", "project", "reads", "kept", "aligned"])
                for item in json.loads(Path(os.environ["CHUTE_ITEMS"]).read_text()):
                    qc, align = item["results"]["qc"], item["results"]["align"]
                    summary.writerow([item["key"], item["values"]["Sample_Project"], qc["reads"], qc["kept"], align["aligned"]])
