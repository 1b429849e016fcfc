from mturk_pipeline.cli import main

main()
