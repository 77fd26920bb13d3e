from tutelage.live.learning.log_reader import fingerprint as shape

__all__ = ["shape"]
