"""What EC2 user data tells the kubelet. It is parsed and never run, and no message quotes it."""
