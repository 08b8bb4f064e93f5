"""face_recognition's usual calls, run by the Python of its own environment.

It reads pickled RGB pictures, and answers each with its faces and the CPU time that they took.
"""

import pickle
import sys
import time

if __name__ == "__main__":
    import face_recognition
    import numpy as np

    while sys.stdin.buffer.peek():
        shape, pixels = pickle.load(sys.stdin.buffer)
        image = np.frombuffer(bytearray(pixels), np.uint8).reshape(shape)
        start = time.process_time()
        places = face_recognition.face_locations(image)
        vectors = [each.tolist() for each in face_recognition.face_encodings(image, places)]
        pickle.dump((places, vectors, time.process_time() - start), sys.stdout.buffer)
        sys.stdout.buffer.flush()
