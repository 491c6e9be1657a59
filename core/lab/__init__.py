"""What users do with stored batches, one function per action, and the job worker."""
