# Save this as .github/workflows/golden.yml. It expects gpuproc's wheel in tools/, the goldens
# in golden/, and a script of yours that draws the pictures into a folder.
name: Golden images
on: [push, pull_request]
permissions:
  contents: read
jobs:
  golden:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install tools/gpuproc-*.whl
      - run: ./render.sh out/
      - run: gpuproc compare out/ golden/ --perceptual --html report.html
      # To accept a change, unpack this artefact and run the same command with --update.
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: golden-report
          path: |
            report.html
            out/
