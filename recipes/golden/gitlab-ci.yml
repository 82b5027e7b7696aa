# Add this job to .gitlab-ci.yml. It expects gpuproc's wheel in tools/, the goldens in golden/,
# and a script of yours that draws the pictures into a folder.
golden:
  image: python:3-slim
  before_script:
    - pip install tools/gpuproc-*.whl
  script:
    - ./render.sh out/
    - gpuproc compare out/ golden/ --perceptual --html report.html --junit results.xml --diff failures/
  # The merge request lists each failure with its picture. To accept a change, unpack the
  # artefact and run the same command with --update.
  artifacts:
    when: always
    expose_as: Golden report
    paths: [report.html, failures/, out/]
    reports:
      junit: results.xml
