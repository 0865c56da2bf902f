"""What is withheld because it rests on few people. `gate.py` is the one way in."""
