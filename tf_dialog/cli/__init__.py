"""The command line. A command imports TensorFlow only when it runs, so help is instant."""
