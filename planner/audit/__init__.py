"""Rules that compare what groups advertise, what boots and what workloads ask for."""
